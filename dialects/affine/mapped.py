"""An affine map together with its operands, which is what most affine ops are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from minimlir.ir import AffineExpr, AffineMap, Invalid, Op, Value
from minimlir.ir.affine import Constant, Dim, Symbol
from minimlir.ir.diagnostics import count

from .outline import outline_of
from .scope import is_dim, is_symbol, may_be_symbol


class Applied(NamedTuple):
    map: AffineMap
    operands: list[Value]

    @property
    def dims(self) -> list[Value]:
        return self.operands[: self.map.dims]

    @property
    def symbols(self) -> list[Value]:
        return self.operands[self.map.dims :]

    @property
    def bindings(self) -> dict[AffineExpr, Value]:
        """The operand for each dimension and symbol."""
        return dict(zip(self.map.inputs, self.operands, strict=True))

    @property
    def constants(self) -> dict[AffineExpr, int]:
        """The value of each dimension and symbol whose operand is a constant."""
        return {v: n for v, operand in self.bindings.items() if (n := operand.as_int) is not None}

    @property
    def may_trap(self) -> bool:
        """Whether it divides by something that is not known to be positive."""
        for divisor in outline_of(self.map).divisors:
            number = divisor.value if isinstance(divisor, Constant) else self.constants.get(divisor)
            if number is None or number <= 0:
                return True
        return False

    def with_results(self, results: Iterable[AffineExpr | int]) -> Applied:
        return Applied(self.map.with_results(results), self.operands)

    def require_operands(self) -> None:
        if (wanted := len(self.map.inputs)) != len(self.operands):
            raise Invalid(
                f"needs {count(wanted, 'operand')} for the inputs {self.map.head}, "
                f"but has {len(self.operands)}"
            )

    def require_affine(self) -> None:
        """Each operand must be fit for its place, as a dimension or as a symbol."""
        self.require_operands()
        require_dims(self.dims)
        for value in self.symbols:
            if not is_symbol(value):
                raise Invalid(
                    f"cannot use {value.name or 'an operand'} as a symbol: a symbol is an index "
                    "that is defined at the top of the function, or computed from symbols alone"
                )


def require_dims(values: Iterable[Value]) -> None:
    for value in values:
        if not is_dim(value):
            raise Invalid(
                f"cannot use {value.name or 'an operand'} as a dimension: a dimension is a symbol, "
                "the variable of an affine loop, or an affine function of those"
            )


class Inputs:
    """The operands of a map that is being built."""

    def __init__(self) -> None:
        self.dims: list[Value] = []
        self.symbols: list[Value] = []

    def add(self, value: Value, symbolic: bool) -> AffineExpr:
        values = self.symbols if symbolic else self.dims
        values.append(value)
        return (Symbol if symbolic else Dim)(len(values) - 1)

    def absorb(self, applied: Applied) -> Sequence[AffineExpr]:
        """Add another map's operands, and give its results in terms of them."""
        leaves = {v: self.add(value, v.symbolic) for v, value in applied.bindings.items()}
        return replaced(applied.map.results, leaves)

    def applied(self, results: Sequence[AffineExpr]) -> Applied:
        map = AffineMap.of(len(self.dims), len(self.symbols), results)
        return Applied(map, self.dims + self.symbols)


def replaced(
    results: Sequence[AffineExpr], leaves: Mapping[AffineExpr, AffineExpr]
) -> Sequence[AffineExpr]:
    changes = {old: new for old, new in leaves.items() if old is not new}
    return [result.replace(changes) for result in results] if changes else results


def normalized(applied: Applied) -> Applied:
    """Each operand is used, distinct, not constant, and a symbol if it can be one."""
    used = set(outline_of(applied.map).variables)
    placed = [
        ((may_be_symbol if variable.symbolic else is_symbol)(value), variable, value)
        for variable, value in applied.bindings.items()
        if variable in used
    ]
    # An operand that changes sides goes after those that were there.
    placed.sort(key=lambda entry: entry[0] != entry[1].symbolic)
    inputs = Inputs()
    variables: dict[tuple[Value, bool], AffineExpr] = {}
    leaves: dict[AffineExpr, AffineExpr] = {}
    for symbolic, variable, value in placed:
        if (value, symbolic) not in variables:
            number = value.as_int
            new = inputs.add(value, symbolic) if number is None else Constant(number)
            variables[value, symbolic] = new
        leaves[variable] = variables[value, symbolic]
    return inputs.applied(replaced(applied.map.results, leaves))


class Mapped(Op):
    """An op with one `map`, applied to its `inputs`. Subclasses place those among their fields."""

    if TYPE_CHECKING:

        @property
        def map(self) -> AffineMap: ...
        @map.setter
        def map(self, map: AffineMap) -> None: ...
        @property
        def inputs(self) -> Sequence[Value]: ...
        @inputs.setter
        def inputs(self, inputs: Sequence[Value]) -> None: ...

    @property
    def applied(self) -> Applied:
        return Applied(self.map, list(self.inputs))

    @applied.setter
    def applied(self, applied: Applied) -> None:
        self.map, self.inputs = applied

    def is_speculatable(self) -> bool:
        return super().is_speculatable() and not self.applied.may_trap
