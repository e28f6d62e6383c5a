"""Takes from LLVM the freedoms that would let a result depend on how hard it optimises.

An op keeps a freedom if its `fastmath` flags grant it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from minimlir.dialects import llvm
from minimlir.dialects.llvm.types import FLOATS
from minimlir.ir import I1, Op, Type, VectorType
from minimlir.ir.types import with_element
from minimlir.rewrite import Patterns

from .values import spell_type

if TYPE_CHECKING:
    from .function import Body

reproducible = Patterns()
_INEXACT = """
    acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 hypot
    log log10 log1p log2 logb pow powi sin sincos sinh tan tanh
"""
_INEXACT_NAMES = {stem + suffix for stem in _INEXACT.split() for suffix in ("", "f", "l", "f128")}
_MAY_APPROXIMATE = frozenset({"afn", "reassoc"})
_NEGATIVE_ZERO, _POSITIVE_ZERO = 32, 64  # As `llvm.is.fpclass` numbers them.
_EXTREMA = {
    # The predicate under which the left operand wins, and the zero that loses.
    "max": ("ogt", _NEGATIVE_ZERO),
    "min": ("olt", _POSITIVE_ZERO),
}


def must_reach_libm(name: str, op: Op) -> bool:
    """Whether a call must stay as it is, since another way to its value could round differently.

    Left alone, LLVM makes `x * x` of `pow(x, 2)`, and folds `tanhf(1)` by way of `tanh`.
    """
    return name in _INEXACT_NAMES and not op.props.get("fastmath", frozenset()) & _MAY_APPROXIMATE


def intrinsic_arguments(op: Op, body: Body) -> list[str]:
    """Fenced if it must reach libm. `nobuiltin` is not enough: LLVM's vectorisers drop it."""
    name, arguments = op.name.removeprefix("llvm.intr."), []
    for value in op.operands:
        argument = body.typed(value)
        if must_reach_libm(name, op) and _takes_fence(value.type):
            argument = _call("arithmetic.fence", argument, value.type, body)
            if name == "cos":  # Given the same argument as a sine, both would come from `sincos`.
                argument = _call("fabs", argument, value.type, body)
                argument = _call("arithmetic.fence", argument, value.type, body)
        arguments.append(argument)
    return arguments


def _takes_fence(type: Type) -> bool:
    """For AArch64, LLVM may abort on a fence of a vector whose length is not a power of two."""
    return FLOATS.accepts(type) and (not isinstance(type, VectorType) or type.size.bit_count() == 1)


def _call(intrinsic: str, argument: str, type: Type, body: Body) -> str:
    spelled = spell_type(type)
    return f"{spelled} {body.add(f'call {spelled} @llvm.{intrinsic}({argument})')}"


def _extremum(kind: str, type: Type, lhs: str, rhs: str, body: Body) -> str:
    """The operand that is not NaN, or else the better one, where -0 is less than +0."""
    floats, flags = spell_type(type), spell_type(with_element(type, I1))
    predicate, losing_zero = _EXTREMA[kind]
    is_better = body.add(f"fcmp {predicate} {floats} {lhs}, {rhs}")
    better = body.add(f"select {flags} {is_better}, {floats} {lhs}, {floats} {rhs}")
    is_tie = body.add(f"fcmp oeq {floats} {lhs}, {rhs}")
    is_losing = body.add(f"call {flags} @llvm.is.fpclass({floats} {rhs}, i32 {losing_zero})")
    wins_tie = body.add(f"and {flags} {is_tie}, {is_losing}")
    is_alone = body.add(f"fcmp uno {floats} {rhs}, {rhs}")
    wins_anyway = body.add(f"or {flags} {wins_tie}, {is_alone}")
    return f"select {flags} {wins_anyway}, {floats} {lhs}, {floats} {better}"


@reproducible.on(llvm.INTRINSICS["maxnum"], llvm.INTRINSICS["minnum"])
def extremum_with_ordered_zeros(op: Op, body: Body) -> str | None:
    """LLVM's `maxnum` may give either zero, and its vectoriser makes use of that."""
    if "nsz" in op.props["fastmath"]:
        return None
    lhs, rhs = (body.names[value] for value in op.operands)
    return _extremum("max" if "max" in op.name else "min", op.result.type, lhs, rhs, body)


@reproducible.on(llvm.INTRINSICS["vector.reduce.fmax"], llvm.INTRINSICS["vector.reduce.fmin"])
def reduction_with_ordered_zeros(op: Op, body: Body) -> str | None:
    """By halves. Those of an odd length share a lane, which does an extremum no harm."""
    if "nsz" in op.props["fastmath"]:
        return None
    type, lanes = op.operands[0].type, body.names[op.operands[0]]
    assert isinstance(type, VectorType)
    while type.size > 1:
        half, whole = (type.size + 1) // 2, f"{spell_type(type)} {lanes}"
        halves = []
        for start in 0, type.size - half:
            picks = ", ".join(f"i32 {start + lane}" for lane in range(half))
            halves.append(body.add(f"shufflevector {whole}, {whole}, <{half} x i32> <{picks}>"))
        type = type.with_shape((half,))
        lanes = body.add(_extremum(op.name[-3:], type, halves[0], halves[1], body))
    return f"extractelement {spell_type(type)} {lanes}, i32 0"
