"""Brings a map and its operands to normal form, absorbing the `affine.apply` ops that feed it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from minimlir.ir import AffineExpr, AffineMap, Builder, Mixed, Value
from minimlir.ir.affine import Constant, Dim, Symbol

from .arithmetic import Apply
from .mapped import Applied
from .scope import is_dim, is_symbol

_LARGEST_ABSORBED = 100
"""In nodes. Or a long chain of applies would make ever larger maps, in quadratic time."""


def composed_apply(b: Builder, expr: AffineExpr, operands: Sequence[Mixed], dims: int = 0) -> Mixed:
    """The value of `expr`: an int, a value that exists, or that of one new `affine.apply`.

    The first `dims` operands are its dimensions, and the rest its symbols.
    """
    map, inputs = AffineMap.of(dims, len(operands) - dims, [expr]), Inputs()
    leaves = {
        variable: Constant(item) if isinstance(item, int) else inputs.add(item, variable.symbolic)
        for variable, item in zip(map.inputs, operands, strict=True)
    }
    applied = composed(inputs.applied([expr.replace(leaves)]))
    (expr,) = applied.map.results
    if isinstance(expr, Constant):
        return expr.value
    return applied.bindings.get(expr) or b.emit(Apply(*applied))


class Inputs:
    """The operands of a map that is being built."""

    def __init__(self) -> None:
        self.dims: list[Value] = []
        self.symbols: list[Value] = []

    def add(self, value: Value, symbolic: bool) -> AffineExpr:
        values = self.symbols if symbolic else self.dims
        values.append(value)
        return (Symbol if symbolic else Dim)(len(values) - 1)

    def absorb(self, applied: Applied) -> tuple[AffineExpr, ...]:
        """Add another map's operands, and give its results in terms of them."""
        return applied.map(*(self.add(value, v.symbolic) for v, value in applied.bindings.items()))

    def applied(self, results: Sequence[AffineExpr]) -> Applied:
        map = AffineMap.of(len(self.dims), len(self.symbols), results)
        return Applied(map, self.dims + self.symbols)


def normalized(applied: Applied) -> Applied:
    """Each operand is used, distinct, not constant, and a symbol if it can be one."""
    used = {variable for result in applied.map.results for variable in result.variables()}
    placed = [
        (_is_symbolic(variable, value), variable, value)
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
    return inputs.applied([result.replace(leaves) for result in applied.map.results])


def _is_symbolic(variable: AffineExpr, value: Value) -> bool:
    return is_symbol(value) or (variable.symbolic and not is_dim(value))


def composed(applied: Applied) -> Applied:
    """The same function, simplified, with the `affine.apply` ops that feed it absorbed."""
    map, operands = normalized(without_applies(applied))
    return Applied(map.simplified(), operands)


def _absorbable(value: Value) -> Apply | None:
    producer = value.producer(Apply)
    nodes = producer.map.results[0].nodes() if producer else ()
    return None if any(islice(nodes, _LARGEST_ABSORBED, None)) else producer


def without_applies(applied: Applied) -> Applied:
    if not any(map(_absorbable, applied.operands)):
        return applied
    inputs = Inputs()
    results = inputs.absorb(applied)
    dim = symbol = 0
    while dim < len(inputs.dims) or symbol < len(inputs.symbols):
        variable: AffineExpr
        if dim < len(inputs.dims):
            variable, value, dim = Dim(dim), inputs.dims[dim], dim + 1
        else:
            variable, value, symbol = Symbol(symbol), inputs.symbols[symbol], symbol + 1
        if producer := _absorbable(value):
            (expr,) = inputs.absorb(normalized(producer.applied))
            results = tuple(result.replace({variable: expr}) for result in results)
    return inputs.applied(results)
