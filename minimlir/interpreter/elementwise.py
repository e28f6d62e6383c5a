"""Lifts the scalar semantics of an elementwise op to vectors and tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from minimlir.ir import Op, Value
from minimlir.ir.types import TensorType, element_type

from .machine import Machine, rules
from .stops import require
from .tolerance import with_tolerance
from .values import Poison, array_of, fit

Meaning = Callable[..., Any]
"""From the op and one element of each operand to the exact result, or a tuple of several."""
M = TypeVar("M", bound=Meaning)

_MEANINGS: dict[type[Op], tuple[Meaning, bool]] = {}


def meaning(*kinds: type[Op], sees_poison: bool = False) -> Callable[[M], M]:
    """Registers scalar semantics. Poison propagates, unless the function `sees_poison`."""

    def register(function: M) -> M:
        for kind in kinds:
            _MEANINGS[kind] = function, sees_poison
            rules.on(kind)(_run)
        return function

    return register


def _run(op: Op, m: Machine) -> list[Any]:
    inputs = m.all(op.operands)
    if np.ndarray not in map(type, inputs):
        return compute(op, m, inputs)
    for operand in op.operands:
        if isinstance(operand.type, TensorType) and not operand.type.is_static:
            m.known(operand)  # Poison has no shape that could match the others'.
    shapes = [each.shape for each in inputs if isinstance(each, np.ndarray)]
    require(len({*shapes}) == 1, "its operands have the shapes {}", shapes)
    m.spend(size := math.prod(shapes[0]))
    columns = [each.flat if isinstance(each, np.ndarray) else [each] * size for each in inputs]
    rows = [compute(op, m, scalars) for scalars in zip(*columns, strict=True)]
    return [array_of((row[n] for row in rows), shapes[0]) for n in range(len(op.results))]


def compute(op: Op, m: Machine, scalars: Sequence[Any]) -> list[Any]:
    """The op's results for one element of each operand."""
    function, sees_poison = _MEANINGS[type(op)]
    if not sees_poison:
        for each in scalars:
            if isinstance(each, Poison):
                return [each] * len(op.results)
    results = _fitted(op, function, *scalars)
    if flags := op.props.get("fastmath"):
        for flag, is_barred in ("nnan", math.isnan), ("ninf", math.isinf):
            if flag in flags and any(
                isinstance(x, float) and is_barred(x) for x in (*scalars, *results)
            ):
                return [Poison(f"a broken promise of '{flag}'", op)] * len(results)
    if m.is_reference:
        return with_tolerance(op, partial(_fitted, op, function), scalars, results)
    return results


def _fitted(op: Op, function: Meaning, *scalars: Any) -> list[Any]:
    outcome = function(op, *scalars)
    if isinstance(outcome, Poison):
        return [replace(outcome, origin=outcome.origin or op)] * len(op.results)
    if not isinstance(outcome, tuple):
        return [fit(outcome, element_type(op.results[0].type))]
    pairs = zip(outcome, op.results, strict=True)
    return [fit(number, element_type(result.type)) for number, result in pairs]


def combiner(kind: type[Op], like: Value, m: Machine, **props: Any) -> Callable[[Any, Any], Any]:
    """The binary op `kind` on scalars of the type that `like` has or holds, as in a reduction."""
    scalar = Value(element_type(like.type), like.owner, 0)
    make: Any = kind
    op = make(scalar, scalar, **props)
    op.loc = like.op.loc if like.op else op.loc
    return lambda a, b: compute(op, m, (a, b))[0]
