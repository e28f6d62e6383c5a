"""The arith dialect. Each function gives the exact result, which is then wrapped or rounded."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from minimlir.dialects import arith, ub
from minimlir.ir import FloatType, MemRefType, Op, Type, VectorType
from minimlir.ir.types import ShapedType, bit_width, element_type

from .elementwise import meaning
from .machine import Machine, rules
from .stops import Undefined, Unsupported, require
from .values import NaN, Poison, choose, constant, fit, from_bits, known, signed, to_bits, unsigned


def unsigned_operands(op: Op, *numbers: int) -> list[int]:
    return [unsigned(number, bit_width(op.operands[0].type)) for number in numbers]


@rules.on(arith.Constant)
def number(op: arith.Constant, m: Machine) -> Any:
    if isinstance(op.result.type, MemRefType):
        raise Unsupported("a memref")
    if isinstance(op.out.type, VectorType) and op.out.type.scalable:
        raise Unsupported(str(op.out.type))
    return constant(op.value, m.resources)


@rules.on(ub.Poison)
def poison(op: ub.Poison, m: Machine) -> Any:
    value, type = Poison("'ub.poison'", op), op.out.type
    is_array = isinstance(type, ShapedType) and type.is_static and not hasattr(type, "layout")
    return m.tabulate(type.static_shape, lambda _: value) if is_array else value


@rules.on(arith.Select)
def select(op: arith.Select, m: Machine) -> Any:
    condition, if_true, if_false = m.all(op.operands)
    if isinstance(condition, np.ndarray):
        shapes = [known(each).shape for each in (condition, if_true, if_false)]
        require(len({*shapes}) == 1, "its operands have the shapes {}", shapes)
        return m.tabulate(shapes[0], lambda at: choose(condition[at], if_true[at], if_false[at]))
    if isinstance(condition, Poison) and isinstance(op.out.type, VectorType):
        return m.tabulate(if_true.shape, lambda _: condition)
    return choose(condition, if_true, if_false)


# Integers.

_SIGNED: dict[type[Op], Callable[..., Any]] = {
    arith.AndI: operator.and_,
    arith.OrI: operator.or_,
    arith.XOrI: operator.xor,
    arith.MaxSI: max,
    arith.MinSI: min,
    arith.ExtSI: int,
    arith.IndexCast: int,
    arith.SIToFP: int,
}
_UNSIGNED: dict[type[Op], Callable[..., Any]] = {
    arith.MaxUI: max,
    arith.MinUI: min,
    arith.ExtUI: int,
    arith.IndexCastUI: int,
    arith.UIToFP: int,
}
_WRAPPING: dict[type[Op], Callable[..., Any]] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.ShLI: operator.lshift,
    arith.TruncI: int,
}


@meaning(*_SIGNED, *_UNSIGNED)
def on_integers(op: Op, *numbers: Any) -> Any:
    if not isinstance(numbers[0], int):
        raise Unsupported(str(op.operands[0].type))
    if type(op) in _SIGNED:
        return _SIGNED[type(op)](*numbers)
    return _UNSIGNED[type(op)](*unsigned_operands(op, *numbers))


@meaning(*_WRAPPING)
def wrapping(op: arith.Overflowing, *numbers: int) -> Any:
    function, width = _WRAPPING[type(op)], bit_width(op.result.type)
    if isinstance(op, arith.ShLI) and not 0 <= numbers[1] < width:
        return Poison(f"a shift by {numbers[1]}")
    exact = function(*numbers)
    if "nsw" in op.overflow and exact != signed(exact, width):
        return Poison(f"a signed overflow to {exact}")
    if "nuw" in op.overflow and not 0 <= function(*unsigned_operands(op, *numbers)) < 2**width:
        return Poison("an unsigned overflow")
    return exact


@meaning(arith.ShRSI, arith.ShRUI)
def shift_right(op: arith.ShRSI | arith.ShRUI, a: int, b: int) -> Any:
    if not 0 <= b < bit_width(op.out.type):
        return Poison(f"a shift by {b}")
    if op.exact and a % 2**b:
        return Poison("an 'exact' shift that loses bits")
    return (a if isinstance(op, arith.ShRSI) else unsigned_operands(op, a)[0]) >> b


_QUOTIENTS: dict[type[Op], Callable[[Fraction], int]] = {
    arith.DivSI: math.trunc,
    arith.DivUI: math.trunc,
    arith.RemSI: math.trunc,
    arith.RemUI: math.trunc,
    arith.CeilDivSI: math.ceil,
    arith.CeilDivUI: math.ceil,
    arith.FloorDivSI: math.floor,
}


@meaning(*_QUOTIENTS, sees_poison=True)
def divide(op: Op, a: Any, b: Any) -> Any:
    is_signed, width = op.name.endswith("si"), bit_width(op.result.type)
    require(known(b), "it divides by zero")
    if is_signed and b == -1 and known(a) == -(2**width) // 2:
        raise Undefined(f"{a} divided by -1 overflows")
    if isinstance(a, Poison):
        return a
    a, b = (a, b) if is_signed else unsigned_operands(op, a, b)
    if op.props.get("exact") and a % b:
        return Poison(f"an 'exact' division of {a} by {b}")
    quotient = _QUOTIENTS[type(op)](Fraction(a, b))
    return a - quotient * b if isinstance(op, arith.RemSI | arith.RemUI) else quotient


@meaning(arith.AddUIExtended, arith.MulUIExtended, arith.MulSIExtended)
def both_halves(op: Op, a: int, b: int) -> tuple[int, int]:
    a, b = (a, b) if isinstance(op, arith.MulSIExtended) else unsigned_operands(op, a, b)
    whole = a + b if isinstance(op, arith.AddUIExtended) else a * b
    return whole, whole >> bit_width(op.operands[0].type)


@meaning(arith.CmpI)
def compare_integers(op: arith.CmpI, a: int, b: int) -> Any:
    a, b = unsigned_operands(op, a, b) if op.predicate[0] == "u" else (a, b)
    return getattr(operator, op.predicate[-2:])(a, b)


# Floats. A Python float has over twice the digits of an f32, so rounding twice does no harm.


def by_numpy(function: Callable[..., Any]) -> Callable[..., float]:
    """Wraps a NumPy function, which gives infinities and NaNs where Python would raise."""

    def quietly(*numbers: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*numbers))

    return quietly


def with_sign(op: Op, number: float, is_negative: bool) -> float:
    """Set the sign bit, even of a NaN."""
    type = element_type(op.results[0].type)
    assert isinstance(type, FloatType)
    if not isinstance(number, NaN):
        return math.copysign(number, -1 if is_negative else 1)
    sign = type.format.sign_bit
    flipped: float = from_bits(number.bits & ~sign | sign * is_negative, type)
    return flipped


def is_negative(number: float) -> bool:
    return math.copysign(1, number) < 0


def extremum(pick: Callable[..., float], ignores_nan: bool) -> Callable[[float, float], float]:
    def function(a: float, b: float) -> float:
        numbers = [float(each) for each in (a, b) if not math.isnan(each)]
        if len(numbers) < (1 if ignores_nan else 2):
            return math.nan
        return pick(numbers, key=lambda each: (each, not is_negative(each)))

    return function


_FLOATS: dict[type[Op], Callable[..., float]] = {
    arith.AddF: operator.add,
    arith.SubF: operator.sub,
    arith.MulF: operator.mul,
    arith.DivF: by_numpy(np.divide),
    arith.RemF: by_numpy(np.fmod),
    arith.MaximumF: extremum(max, ignores_nan=False),
    arith.MinimumF: extremum(min, ignores_nan=False),
    arith.MaxNumF: extremum(max, ignores_nan=True),
    arith.MinNumF: extremum(min, ignores_nan=True),
    arith.ExtF: float,
}


@meaning(*_FLOATS)
def on_floats(op: Op, *numbers: float) -> float:
    return _FLOATS[type(op)](*numbers)


def neutral(kind: type[Op], type: Type) -> Any:
    """The identity element of a reduction by the op `kind`."""
    half = 2 ** bit_width(type) // 2
    integers = {"muli": 1, "andi": -1, "minui": -1, "maxsi": -half, "minsi": half - 1}
    floats = {"minimumf": np.inf, "maximumf": -np.inf, "minnumf": np.nan, "maxnumf": np.nan}
    return fit((integers | floats | {"mulf": 1}).get(kind.name.removeprefix("arith."), 0), type)


@meaning(arith.NegF)
def negate(op: Op, a: float) -> float:
    return with_sign(op, a, not is_negative(a))


@meaning(arith.CmpF)
def compare_floats(op: arith.CmpF, a: float, b: float) -> Any:
    predicate, is_unordered = op.predicate, math.isnan(a) or math.isnan(b)
    fixed = {"true": True, "false": False, "ord": not is_unordered, "uno": is_unordered}
    if predicate in fixed:
        return fixed[predicate]
    return predicate[0] == "u" if is_unordered else getattr(operator, predicate[1:])(a, b)


@meaning(arith.TruncF)
def narrow(op: arith.TruncF | arith.ScalingTruncF, a: float) -> float:
    type = element_type(op.out.type)
    if type is FloatType("f8E8M0FNU") and op.rounding is None:
        return _power_of_two(a)
    nearest: float = fit(float(a), type)
    if op.rounding in (None, "to_nearest_even") or not math.isfinite(a) or nearest == a:
        return nearest
    # The float on the other side of `a` has the next bits.
    other: float = from_bits(to_bits(nearest, type) + (1 if abs(nearest) < abs(a) else -1), type)
    inner, outer = sorted((nearest, other), key=abs)
    if op.rounding == "to_nearest_away":
        return outer if outer - a == a - inner else nearest
    return {"downward": min(inner, outer), "upward": max(inner, outer)}.get(op.rounding, inner)


def _power_of_two(a: float) -> float:
    """As in MLIR, a float becomes a scale by keeping only the exponent that it has as an f32."""
    single = fit(abs(a), FloatType("f32"))
    exponent = max(math.frexp(single)[1] - 1, -127) if single else -127
    return 2.0**exponent if math.isfinite(single) else math.nan


@meaning(arith.ScalingExtF, arith.ScalingTruncF)
def scale(op: arith.ScalingExtF | arith.ScalingTruncF, a: float, by: float) -> float:
    power = _power_of_two(by)
    if isinstance(op, arith.ScalingExtF):
        return a * float(fit(power, element_type(op.out.type)))
    wide = element_type(op.source.type)
    return narrow(op, fit(_FLOATS[arith.DivF](a, fit(power, wide)), wide))


@meaning(arith.FPToSI, arith.FPToUI)
def to_integer(op: Op, a: float) -> Any:
    reading = signed if isinstance(op, arith.FPToSI) else unsigned
    if not math.isfinite(a) or reading(int(a), bit_width(op.result.type)) != int(a):
        return Poison(f"a conversion of {a}, which is out of range")
    return int(a)


@meaning(arith.Bitcast)
def bitcast(op: arith.Bitcast, a: Any) -> Any:
    if not isinstance(a, int | float):
        raise Unsupported(str(op.source.type))
    return from_bits(to_bits(a, element_type(op.source.type)), element_type(op.out.type))
