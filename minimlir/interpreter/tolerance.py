"""Forward error analysis: how far a float may be from the interpreter's, and still be right.

Fastmath flags allow other roundings, and a `math` function may be approximated. Such an op adds a
few units in the last place to its result's tolerance, and every later op carries that along.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from minimlir.dialects import arith
from minimlir.ir import FloatType, Op
from minimlir.ir.types import element_type

from .stops import Unspecified
from .values import NaN, fit

ULPS = 8
APPROXIMATE: set[type[Op]] = set()
"""The ops that need not be correctly rounded, whatever their flags."""
_ROUNDING_FLAGS = frozenset({"reassoc", "contract", "arcp", "afn"})


class InexactFloat(float):
    """Any float within `tolerance` of this one would do, and so would either zero."""

    tolerance: float


def inexact_float(number: float, tolerance: float) -> float:
    inexact = InexactFloat(number)
    inexact.tolerance = tolerance if tolerance < math.inf else math.inf  # As for a NaN.
    return inexact


def with_tolerance(
    op: Op, function: Callable[..., list[Any]], inputs: Sequence[Any], results: list[Any]
) -> list[Any]:
    """Gives `results` error bounds, by evaluating `function` at the ends of its inputs' ranges."""
    flags = op.props.get("fastmath", frozenset())
    if op.name in ("arith.bitcast", "math.copysign") and is_any_nan(inputs[-1]):
        raise Unspecified("depends on the bits of a NaN that arithmetic gave")
    may_round_otherwise = (
        type(op) in APPROXIMATE
        or flags & _ROUNDING_FLAGS
        or ("nsz" in flags and 0 in (*inputs, *results))
    )
    if not may_round_otherwise and not any(isinstance(each, InexactFloat) for each in inputs):
        return results
    ranges = map(corners, inputs, (element_type(each.type) for each in op.operands))
    outcomes_at_corners = [function(*corner) for corner in product(*ranges)]
    is_unbounded = any(isinstance(x, InexactFloat) and x.tolerance == math.inf for x in inputs)
    outcomes = []
    for n, (result, value) in enumerate(zip(results, op.results, strict=True)):
        others, type_ = [corner[n] for corner in outcomes_at_corners], element_type(value.type)
        if isinstance(type_, FloatType) and all(isinstance(x, float) for x in (result, *others)):
            spread = math.inf if is_unbounded else max(_distance(result, other) for other in others)
            result = inexact_float(
                result,
                spread + _rounding_error(op, inputs, result, type_) * bool(may_round_otherwise),
            )
        elif is_unbounded or any(other != result for other in others):
            raise Unspecified("depends on a rounding that may go either way")
        outcomes.append(result)
    return outcomes


def is_any_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value) and not isinstance(value, NaN)


def corners(value: Any, type: Any) -> list[Any]:
    if not isinstance(value, InexactFloat):
        return [value]
    ends = [fit(value + sign * value.tolerance, type) for sign in (-1, 1)]
    # Division and the functions have their poles and their kinks at zero.
    return [*ends, *([0.0, -0.0] if abs(value) <= value.tolerance else [])]


def _distance(a: float, b: float) -> float:
    if a == b or (math.isnan(a) and math.isnan(b)):
        return 0.0
    return abs(a - b) if math.isfinite(a) and math.isfinite(b) else math.inf


def _rounding_error(op: Op, inputs: Sequence[Any], result: float, type: FloatType) -> float:
    """The error that the op itself may add."""
    format = type.format
    sizes = [abs(each) for each in (*inputs, result) if isinstance(each, float)]
    if op.props.get("fastmath", frozenset()) & _ROUNDING_FLAGS:
        # In another order, numbers this extreme may overflow or vanish on the way.
        extreme = 2.0 ** (format.bias // 2)
        if not all(size == 0 or 1 / extreme < size < extreme for size in sizes):
            return math.inf
    # A sum's error is in proportion to its terms, even if they cancel.
    scale = sum(sizes) if isinstance(op, arith.AddF | arith.SubF) else abs(result)
    smallest = 2.0 ** (1 - format.bias)
    return ULPS * 2.0**-format.fraction_bits * max(scale, smallest) if math.isfinite(scale) else 0
