"""Rules that simplify an op's map."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from minimlir.dialects.affine import Access, Applied, Apply, DelinearizeIndex, Extremum, Mapped
from minimlir.dialects.affine.compose import LARGEST_ABSORBED, without_applies
from minimlir.dialects.affine.mapped import Inputs
from minimlir.dialects.affine.outline import outline_of
from minimlir.dialects.affine.ranges import narrowed
from minimlir.dialects.affine.scope import may_be_symbol
from minimlir.ir import AffineExpr, AffineMap, Value
from minimlir.ir.affine import Operator, apply
from minimlir.ir.simplify import ONE, Flattener
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


def _remapped(op: Mapped, applied: Applied) -> Mapped | None:
    if applied == op.applied:
        return None
    copy = op.clone()
    copy.applied = applied
    return copy


@canonical.on(Extremum)
def lone_result(op: Extremum, b: Rewriter) -> Replacement:
    """min(x) = x, unless x needs a loop's variable as a symbol, which an apply may not have."""
    is_lone = len(op.map.results) == 1
    may_apply = is_lone and all(map(may_be_symbol, without_applies(op.applied).symbols))
    return Apply(*op.applied) if may_apply else None


@canonical.on(Extremum)
def repeated_results(op: Extremum, b: Rewriter) -> Replacement:
    """min(x, x, y) = min(x, y)"""
    return _remapped(op, op.applied.with_results(dict.fromkeys(op.map.results)))


@canonical.on(Extremum)
def nested_extremum(op: Extremum, b: Rewriter) -> Replacement:
    """min(min(x, y), z) = min(z, x, y)"""
    inner = {
        variable: producer
        for variable, value in op.applied.bindings.items()
        if (producer := value.producer(type(op)))
        and outline_of(producer.map).size <= LARGEST_ABSORBED
    }
    if inner.keys().isdisjoint(op.map.results):
        return None
    inputs = Inputs()
    results = [result for result in inputs.absorb(op.applied) if result not in inner]
    for result in op.map.results:
        if result in inner:
            results += inputs.absorb(inner[result].applied)
    return _remapped(op, inputs.applied(results))


@canonical.on(Apply, Extremum, Access)
def compose_operands(op: Mapped, b: Rewriter) -> Replacement:
    """f(apply g(x)) = (f ∘ g)(x), simplified"""
    applied = absorbed = without_applies(op.applied)
    for split in dict.fromkeys(value.producer(DelinearizeIndex) for value in applied.operands):
        if split and not split.dynamic_basis:
            applied = _rejoined(applied, split)
    map, operands = applied if applied is absorbed else without_applies(applied)
    return _remapped(op, narrowed(Applied(map.simplified(), operands)))


def _rejoined(applied: Applied, split: DelinearizeIndex) -> Applied:
    """Where a sum has every digit of an index, each times its stride, use the index instead."""
    variables = {value: variable for variable, value in applied.bindings.items()}
    if not variables.keys() >= set(split.digits):
        return applied
    places, stride = [], 1
    for digit, bound in zip(split.digits[::-1], split.bounds[::-1], strict=True):
        assert not isinstance(bound, Value)
        places.append(variables[digit] * stride)
        stride *= bound or 1
    inputs = Inputs()
    inputs.absorb(applied)
    whole = inputs.add(split.index, any(place.symbolic for place in places))

    def total(terms: Sequence[AffineExpr]) -> AffineExpr:
        if set(terms) >= set(places):
            terms = [whole, *terms]
            for place in places:
                terms.remove(place)
        return sum(terms[1:], terms[0])

    def combine(name: Operator, lhs: list[AffineExpr], rhs: list[AffineExpr]) -> list[AffineExpr]:
        return lhs + rhs if name == "+" else [apply(name, total(lhs), total(rhs))]

    results = [total(each.reduce(lambda leaf: [leaf], combine)) for each in applied.map.results]
    is_used = any(whole in result.variables() for result in results)
    return inputs.applied(results) if is_used else applied


@canonical.on(Extremum)
def order_results(op: Extremum, b: Rewriter) -> Replacement:
    """min(y, x) = min(x, y): linear results go in the order of their coefficients."""
    return _remapped(op, Applied(_ordered(op.map), op.applied.operands))


@lru_cache(maxsize=1024)
def _ordered(map: AffineMap) -> AffineMap:
    flattener, columns = Flattener(), (*map.inputs, ONE)
    rows = {}
    for result in map.results:
        terms = flattener.flatten(result)
        if terms is None or flattener.opaque:
            return map
        rows[result] = [terms.get(column, 0) for column in columns]
    return map.with_results(sorted(map.results, key=rows.__getitem__))
