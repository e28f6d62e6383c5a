"""An affine map together with its operands, which is what most affine ops are made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from minimlir.ir import AffineExpr, AffineMap, Invalid, Op, Value
from minimlir.ir.diagnostics import count

from .scope import is_dim, is_symbol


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
