"""Brings a map and its operands to normal form, absorbing the `affine.apply` ops that feed it."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import AffineExpr, AffineMap, Builder, Mixed, Value
from minimlir.ir.affine import Constant, Dim, Symbol

from .arithmetic import Apply
from .mapped import Applied, Inputs, normalized, replaced
from .outline import outline_of

LARGEST_ABSORBED = 64
"""In nodes. Or a long chain of ops would make ever larger maps, in quadratic time or worse."""
_MOST_GROWTH = 16 * LARGEST_ABSORBED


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


def composed(applied: Applied) -> Applied:
    """The same function, simplified, with the `affine.apply` ops that feed it absorbed."""
    map, operands = without_applies(applied)
    return Applied(map.simplified(), operands)


def without_applies(applied: Applied) -> Applied:
    """Normalized, and with its applies absorbed, as far as the map stays affine."""
    for attempt in _substituted(applied), applied:
        if outline_of((found := normalized(attempt)).map).is_affine:
            return found
    return applied


def _absorbable(value: Value) -> Apply | None:
    producer = value.producer(Apply)
    return producer if producer and outline_of(producer.map).size <= LARGEST_ABSORBED else None


def _substituted(applied: Applied) -> Applied:
    if not any(map(_absorbable, applied.operands)):
        return applied
    inputs = Inputs()
    results = inputs.absorb(applied)
    budget = outline_of(applied.map).size + _MOST_GROWTH
    dim = symbol = 0
    while dim < len(inputs.dims) or symbol < len(inputs.symbols):
        variable: AffineExpr
        if dim < len(inputs.dims):
            variable, value, dim = Dim(dim), inputs.dims[dim], dim + 1
        else:
            variable, value, symbol = Symbol(symbol), inputs.symbols[symbol], symbol + 1
        if producer := _absorbable(value):
            (expr,) = inputs.absorb(normalized(producer.applied))
            results = replaced(results, {variable: expr})
            budget -= outline_of(producer.map).size
            if outline_of(inputs.applied(results).map).size > budget:
                return applied  # The chain, or the cycle, will shorten from its other end.
    return inputs.applied(results)
