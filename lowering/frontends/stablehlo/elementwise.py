"""The ops that work element by element, and the regions that are made of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from minimlir.dialects import func
from minimlir.dialects.stablehlo import ELEMENTWISE_OPS, Hlo
from minimlir.ir import (
    F32,
    I64,
    Block,
    DenseAttr,
    FloatType,
    IntegerType,
    Op,
    SymbolTable,
    Value,
    limits,
)
from minimlir.ir.types import ComplexType
from minimlir.rewrite import Patterns

from ..arrays import Arrays, require
from ..scalars import Scalar
from . import special

rules = Patterns()
_DEEPEST_CALL = 32


def kinds(names: str) -> list[type[Op]]:
    return [Op.named(name if "." in name else f"stablehlo.{name}") for name in names.split()]


def _divide(name: str, x: Scalar, y: Scalar) -> Scalar:
    """An integer over 0 is all ones and leaves itself. The one that would overflow wraps."""
    if x.is_float or x.is_complex:
        return x.apply(name, y)
    is_odd = y.equals(0)
    if not x.is_unsigned:
        is_odd |= x.equals(1 << x.width - 1) & y.equals(-1)
    return y.equals(0).select(-1 if name == "divide" else x, x.apply(name, is_odd.select(1, y)))


def _shift(name: str, x: Scalar, y: Scalar) -> Scalar:
    is_wide = y.bitcast(IntegerType(y.width, "u")) >= x.width
    if name == "arith.shrsi":
        return x.apply(name, is_wide.select(x.width - 1, y))
    return is_wide.select(0, x.apply(name, y))


def _power(x: Scalar, y: Scalar) -> Scalar:
    if x.is_complex:
        return y.equals(0).select(1, x.apply("power", y))
    if x.is_float:
        return x.apply("power", y)
    base, exponent = x.to(I64), y.to(I64)
    is_pole = base.equals(0) & (exponent < 0)
    return is_pole.select(2, base).apply("power", exponent).to(x.type)


def _extremum(name: str, x: Scalar, y: Scalar) -> Scalar:
    if x.is_complex:
        return x.compare("GE" if name == "maximum" else "LE", y).select(x, y)
    return x.apply(name, y)


def _sign(x: Scalar) -> Scalar:
    if x.is_complex:
        return x.apply("sign")
    return (x > 0).select(1, (x < 0).select(-1, x))


def _next_after(x: Scalar, y: Scalar) -> Scalar:
    step = (x < y).equals(x > 0).select(1, x.bitcast().like(-1))
    least = x.bitcast().like(1).bitcast(x.type).apply("copysign", y)
    moved = x.equals(0).select(least, (x.bitcast() + step).bitcast(x.type))
    return ((x < y) | (x > y)).select(moved, x.equals(y).select(y, x + y))


def _mulhi(x: Scalar, y: Scalar) -> Scalar:
    wide = IntegerType(2 * x.width, "u" * x.is_unsigned)  # type: ignore[arg-type]
    return (x.to(wide) * y.to(wide) >> x.width).to(x.type)


def _reduce_precision(op: Any, x: Scalar) -> Scalar:
    """Rounds to even. What is too large becomes infinite, and what is too small zero."""
    require(x.is_float and op.exponent_bits > 0 <= op.mantissa_bits, "needs a float and a format")
    format, bits = op.result.type.element.format, x.bitcast()
    if (dropped := format.fraction_bits - op.mantissa_bits) > 0:
        bits = (bits + ((bits >> dropped) & 1) + ((1 << dropped - 1) - 1)) & -(1 << dropped)
    made = bits.bitcast(x.type)
    if (bias := (1 << min(op.exponent_bits, 32) - 1) - 1) < format.bias:
        size = abs(made)
        size = (size >= 2.0 ** (bias + 1)).select(
            math.inf, (size < 2.0 ** (1 - bias)).select(0, size)
        )
        made = size.apply("copysign", x)
    return x.differs(x).select(x, made)


def _compare(op: Any, x: Scalar, y: Scalar) -> Scalar:
    if op.compare_type == "TOTALORDER":
        x, y = x.in_total_order(), y.in_total_order()
    return x.compare(op.comparison_direction, y)


def _applying(name: str) -> Callable[..., Scalar]:
    return lambda x, *others: x.apply(name, *others)


_RENAMED = """add subtract multiply and=arith.andi or=arith.ori xor=arith.xori cbrt ceil floor log
    rsqrt sqrt tan tanh atan2 erf erfc cosine=cos sine=sin exponential=exp log_plus_one=log1p
    exponential_minus_one=expm1 count_leading_zeros=ctlz popcnt=ctpop is_finite=isfinite
    round_nearest_afz=round round_nearest_even=roundeven"""
_FORMULAS: dict[str, Callable[..., Scalar]] = {
    **{row.partition("=")[0]: _applying(row.rpartition("=")[2]) for row in _RENAMED.split()},
    **special.FUNCTIONS,
    "abs": abs,
    "negate": lambda x: -x,
    "not": lambda x: ~x,
    "square": lambda x: x * x,
    "real": lambda x: x.re,
    "imag": lambda x: x.im,
    "conj": Scalar.conjugate,
    "complex": Scalar.plus_i,
    "select": Scalar.select,
    "is_inf": Scalar.is_infinite,
    "is_pos_inf": lambda x: x.equals(math.inf),
    "is_neg_inf": lambda x: x.equals(-math.inf),
    "logistic": lambda x: (1 / (1 + (-x.widened(F32)).apply("exp"))).to(x.type),
    "divide": partial(_divide, "divide"),
    "remainder": partial(_divide, "remainder"),
    "shift_left": partial(_shift, "arith.shli"),
    "shift_right_logical": partial(_shift, "arith.shrui"),
    "shift_right_arithmetic": partial(_shift, "arith.shrsi"),
    "maximum": partial(_extremum, "maximum"),
    "minimum": partial(_extremum, "minimum"),
    "clamp": lambda low, x, high: _extremum("minimum", _extremum("maximum", x, low), high),
    "power": _power,
    "sign": _sign,
    "next_after": _next_after,
    "mulhi": _mulhi,
}
_WITH_OP: dict[str, Callable[..., Scalar]] = {
    "compare": _compare,
    "reduce_precision": _reduce_precision,
    "convert": lambda op, x: x.to(op.result.type.element),
    "bitcast_convert": lambda op, x: x.bitcast(op.result.type.element),
    "reshape": lambda op, x: x,
    "broadcast_in_dim": lambda op, x: x,
}


def compute(op: Op, *elements: Scalar) -> Scalar:
    """One element of the op's result."""
    name = op.name.partition(".")[2]
    require(name in _FORMULAS or name in _WITH_OP, f"cannot have '{op.name}' in a body of scalars")
    made = _FORMULAS[name](*elements) if name in _FORMULAS else _WITH_OP[name](op, *elements)
    require(made.type is op.result.type.element, f"gives {made.type}, not {op.result.type.element}")
    return made


@rules.on(*kinds(" ".join(ELEMENTWISE_OPS)))
def lower_elementwise(op: Hlo, b: Arrays) -> Value:
    return b.map(op.result.type.element, partial(compute, op), *op.operands)


def splat_of(b: Arrays, attribute: DenseAttr) -> Scalar:
    element, raw = attribute.type.element, attribute.values[0]
    if isinstance(element, ComplexType):
        return b.number(complex(*map(element.part.format.decode, raw)), element)  # type: ignore[attr-defined]
    assert attribute.splat
    return (
        Scalar(b, b.constant(attribute.splat))
        if isinstance(element, FloatType)
        else b.number(raw, element)
    )


def run(b: Arrays, block: Block, *elements: Scalar, depth: int = 0) -> Sequence[Scalar]:
    """Builds a block of ops on tensors of rank 0 as ops on scalars, and gives its results."""
    limits.within(depth, _DEEPEST_CALL, "the depth of calls in a body of scalars")
    given = zip(block.arguments, elements, strict=True)
    known = {argument: element.to(argument.type.element) for argument, element in given}

    def scalars(values: Sequence[Value]) -> list[Scalar]:
        require(not any(value.type.rank for value in values), "needs a body on tensors of rank 0")
        return [known.get(value) or b.get(value) for value in values]

    for op in block.body:
        with b.located(op.loc):
            if name := op.props.get("callee") or op.props.get("decomposition"):
                callee = SymbolTable.around(op).get(name)
                require(isinstance(callee, func.Func) and callee.body.has_one_block, "needs a body")
                made = run(b, callee.regions[0].entry, *scalars(op.operands), depth=depth + 1)  # type: ignore[union-attr]
            elif isinstance(value := op.props.get("value"), DenseAttr) and value.is_splat:
                made = [splat_of(b, value)]
            else:
                made = [compute(op, *scalars(op.operands))]
        known.update(zip(op.results, made, strict=True))
    return scalars(block.terminator.operands)
