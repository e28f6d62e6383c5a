"""The arithmetic in the bodies of named ops. Each function picks its op by the operands' type."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minimlir.dialects import arith, complex, math
from minimlir.ir import I1, INDEX, Builder, FloatType, Invalid, Op, Type, Value
from minimlir.ir.constraints import INTEGER
from minimlir.ir.diagnostics import listed
from minimlir.ir.types import VectorType, bit_width

Maker = Callable[..., Op] | None


class Function(NamedTuple):
    arity: int
    floats: Maker
    integers: Maker = None
    booleans: Maker = None
    complexes: Maker = None


FUNCTIONS = {
    "exp": Function(1, math.Exp),
    "log": Function(1, math.Log),
    "abs": Function(1, math.AbsF),
    "ceil": Function(1, math.Ceil),
    "floor": Function(1, math.Floor),
    "negf": Function(1, arith.NegF),
    "reciprocal": Function(1, arith.DivF),
    "round": Function(1, math.Round),
    "sqrt": Function(1, math.Sqrt),
    "rsqrt": Function(1, math.Rsqrt),
    "square": Function(1, lambda x: arith.MulF(x, x)),
    "tanh": Function(1, math.Tanh),
    "erf": Function(1, math.Erf),
    "add": Function(2, arith.AddF, arith.AddI, arith.OrI, complex.Add),
    "sub": Function(2, arith.SubF, arith.SubI, None, complex.Sub),
    "mul": Function(2, arith.MulF, arith.MulI, arith.AndI, complex.Mul),
    "div": Function(2, arith.DivF, arith.DivSI, None, complex.Div),
    "div_unsigned": Function(2, None, arith.DivUI),
    "max_signed": Function(2, arith.MaximumF, arith.MaxSI, arith.MaxSI),
    "min_signed": Function(2, arith.MinimumF, arith.MinSI, arith.MinSI),
    "max_unsigned": Function(2, None, arith.MaxUI, arith.MaxUI),
    "min_unsigned": Function(2, None, arith.MinUI, arith.MinUI),
    "powf": Function(2, math.PowF),
    "select": Function(3, arith.Select, arith.Select, arith.Select, arith.Select),
}


def apply(b: Builder, name: str, *values: Value) -> Value:
    """One of the `FUNCTIONS`."""
    function, type = FUNCTIONS[name], values[-1].type
    types = [value.type for value in values]
    lane = type.element if isinstance(type, VectorType) else type
    make = function.floats if isinstance(lane, FloatType) else None
    if complex.COMPLEX.accepts(type):
        make = function.complexes
    if INTEGER.accepts(lane):
        make = function.booleans if lane is I1 else function.integers
    if not make or types != ([I1, type, type] if name == "select" else [type] * len(types)):
        raise Invalid(f"cannot compute '{name}' on ({listed(types)})")
    if name == "reciprocal":
        values = (b.constant(1, type), *values)
    return b.emit(make(*values))


def convert(b: Builder, value: Value, type: Type, unsigned: bool = False) -> Value:
    """The same number as a `type`. `unsigned` says how integers are read."""
    if value.type is type:
        return value
    if not (cast := _cast(value.type, type, unsigned)):
        raise Invalid(f"cannot convert {value.type} to {type}")
    return b.emit(cast(value, returns=type))


def _cast(old: Type, new: Type, unsigned: bool) -> Maker:
    if INTEGER.accepts(old) and INTEGER.accepts(new):
        if INDEX in (old, new):
            return arith.IndexCastUI if unsigned and new is INDEX else arith.IndexCast
        if bit_width(old) > bit_width(new):
            return arith.TruncI
        return arith.ExtUI if unsigned else arith.ExtSI
    if isinstance(old, FloatType) and isinstance(new, FloatType) and old.width != new.width:
        return arith.TruncF if old.width > new.width else arith.ExtF
    if isinstance(new, FloatType) and INTEGER.accepts(old) and old is not INDEX:
        return arith.UIToFP if unsigned else arith.SIToFP
    if isinstance(old, FloatType) and INTEGER.accepts(new) and new is not INDEX:
        return arith.FPToUI if unsigned else arith.FPToSI
    return None
