"""What divisions, loops and positions in vectors require of their integers."""

from __future__ import annotations

from minimlir.dialects import arith, scf, vector
from minimlir.ir import I1, INDEX, Value, VectorType
from minimlir.ir.types import bit_width, element_type
from minimlir.lowering.builders.numbers import Number, Test, any_of, as_test
from minimlir.rewrite import Patterns

from .checker import Checker

divisions, positions, steps = Patterns(), Patterns(), Patterns()
_NOT_POSITIVE = "loop step {0} is not positive"


def flattened(lanes: Value[VectorType], b: Checker) -> Value:
    row = VectorType((lanes.type.size,), lanes.type.element)
    return b.fold(vector.ShapeCast(lanes, returns=row))


def _in_every_lane(test: Test, b: Checker) -> Test:
    if isinstance(test, bool) or test.value.type is I1:
        return test
    return as_test(b, b.fold(vector.Reduction("and", flattened(test.value, b), returns=I1)))


@divisions.on(arith.Division)
def division_is_defined(op: arith.Division, b: Checker) -> None:
    type = op.lhs.type
    is_scalar = type is element_type(type)
    if not is_scalar and (not isinstance(type, VectorType) or type.scalable):
        return
    lhs, rhs, width = Number(op.lhs, b), Number(op.rhs, b), bit_width(type)
    holds = _in_every_lane(rhs.compare("ne", 0), b)
    if is_scalar and width <= 64:
        cast = arith.IndexCast if op.signed else arith.IndexCastUI
        dividend = op.lhs if type is INDEX else b.fold(cast(op.lhs, returns=INDEX))
        spelled = "{0}" if op.signed else "{0:u}"
        b.require(holds, f"division of {spelled} by zero", [b.lift(dividend)])
    else:
        b.require(holds, "division by zero")
    if op.signed:
        lowest = -(2**width // 2)
        fits = _in_every_lane(any_of(rhs.compare("ne", -1), lhs.compare("ne", lowest)), b)
        spelled = str(lowest) if width <= 128 else f"-2^{width - 1}"
        b.require(fits, f"division of {spelled} by -1 overflows {element_type(type)}")


@positions.on(vector.Extract, vector.Insert)
def position_is_in_bounds(op: vector.Extract | vector.Insert, b: Checker) -> None:
    whole = op.source if isinstance(op, vector.Extract) else op.dest
    for dim, (at, size) in enumerate(zip(op.position, whole.type.static_shape, strict=False)):
        if isinstance(at, Value):
            index = b.lift(at)
            message = f"position {{0}} is out of bounds for dimension {dim} of {whole.type}"
            b.require(index >= 0, message, [index])
            b.require(index < size, message, [index])


@steps.on(scf.For)
def step_is_positive(op: scf.For, b: Checker) -> None:
    holds = Number(op.step, b).compare("ne" if op.unsigned else "sgt", 0)
    b.require(holds, _NOT_POSITIVE, [b.lift(op.step)])


@steps.on(scf.Parallel, scf.Forall)
def steps_are_positive(op: scf.Parallel | scf.Forall, b: Checker) -> None:
    for step in (b.lift(step) for _, _, step in op.ranges):
        b.require(step > 0, _NOT_POSITIVE, [step])
