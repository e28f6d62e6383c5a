"""What divisions and loops require of their integers."""

from __future__ import annotations

from minimlir.dialects import arith, scf, vector
from minimlir.ir import I1, INDEX, Value, VectorType
from minimlir.ir.types import bit_width, element_type
from minimlir.rewrite import Patterns

from .numbers import Checker

divisions, steps = Patterns(), Patterns()
_NOT_POSITIVE = "loop step {0} is not positive"


def flattened(lanes: Value[VectorType], b: Checker) -> Value:
    row = VectorType((lanes.type.size,), lanes.type.element)
    return b.fold(vector.ShapeCast(lanes, returns=row))


def _in_every_lane(flag: Value, b: Checker) -> Value:
    if flag.type is I1:
        return flag
    return b.fold(vector.Reduction("and", flattened(flag, b), returns=I1))


@divisions.on(arith.Division)
def quotient_exists(op: arith.Division, b: Checker) -> None:
    type = op.lhs.type
    is_scalar = type is element_type(type)
    if not is_scalar and (not isinstance(type, VectorType) or type.scalable):
        return

    def differs(value: Value, number: int) -> Value:
        return b.fold(arith.CmpI("ne", value, b.constant(number, type)))

    is_signed, lowest = op.name.endswith("si"), -(2 ** (bit_width(type) - 1))
    holds = _in_every_lane(differs(op.rhs, 0), b)
    if is_scalar and bit_width(type) <= 64:
        cast = arith.IndexCast if is_signed else arith.IndexCastUI
        dividend = op.lhs if type is INDEX else b.fold(cast(op.lhs, returns=INDEX))
        spelled = "{0}" if is_signed else "{0:u}"
        b.require(holds, f"division of {spelled} by zero", [b.lift(dividend)])
    else:
        b.require(holds, "division by zero")
    if is_signed:
        fits = _in_every_lane(b.any_of([differs(op.rhs, -1), differs(op.lhs, lowest)]), b)
        b.require(fits, f"division of {lowest} by -1 overflows {element_type(type)}")


@steps.on(scf.For)
def step_is_positive(op: scf.For, b: Checker) -> None:
    zero = b.constant(0, op.step.type)
    holds = b.fold(arith.CmpI("ne" if op.unsigned else "sgt", op.step, zero))
    b.require(holds, _NOT_POSITIVE, [b.lift(op.step)])


@steps.on(scf.Parallel, scf.Forall)
def steps_are_positive(op: scf.Parallel | scf.Forall, b: Checker) -> None:
    for step in (b.lift(step) for _, _, step in op.ranges):
        b.require(b.compare("sgt", step, 0), _NOT_POSITIVE, [step])
