"""Math ops as calls: of the C library, or of functions that are added to the module."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from minimlir.dialects import arith, func, math
from minimlir.dialects.linalg.scalars import convert
from minimlir.ir import F32, F64, UNIT, FunctionType, Invalid, Op, SymbolTable, Value, VectorType
from minimlir.ir.location import Source
from minimlir.ir.registry import OPS
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.ir.types import ScalarType, bit_width, element_type
from minimlir.ir.verifier import types_of
from minimlir.rewrite import Patterns
from minimlir.syntax.parser import parse_source

from .expand_math import expand_math
from .vector.rows import Rows, require_unrollable

_SAME_NAME = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fma
    log log10 log1p log2 round roundeven sin sinh sqrt tan tanh trunc
"""
_LIBM = {OPS[f"math.{name}"]: name for name in _SAME_NAME.split()}
_LIBM |= {math.AbsF: "fabs", math.PowF: "pow", math.Rsqrt: "sqrt"}

# Square and multiply. They use branches, since scf may have been lowered already.
_POWER = """(%base: {T}, %n: {N}) -> {T} {{
  %unit = arith.constant {one} : {T}
  %zero = arith.constant 0 : {N}
  %one = arith.constant 1 : {N}
  %is_negative = arith.cmpi slt, %n, %zero : {N}
  %negated = arith.subi %zero, %n : {N}
  %size = arith.select %is_negative, %negated, %n : {N}
  cf.br ^step(%unit, %base, %size : {T}, {T}, {N})
^step(%so_far: {T}, %square: {T}, %bits: {N}):
  %bit = arith.andi %bits, %one : {N}
  %is_odd = arith.cmpi ne, %bit, %zero : {N}
  %product = {times} %so_far, %square : {T}
  %power = arith.select %is_odd, %product, %so_far : {T}
  %next = {times} %square, %square : {T}
  %rest = arith.shrui %bits, %one : {N}
  %goes_on = arith.cmpi ugt, %bits, %one : {N}
  cf.cond_br %goes_on, ^step(%power, %next, %rest : {T}, {T}, {N}), ^end
^end:
  cf.cond_br %is_negative, ^invert, ^leave(%power : {T})
^invert:
  {invert}
  cf.br ^leave(%inverse : {T})
^leave(%result: {T}):
  return %result : {T}
}}"""
_INVERT_FLOAT = "%inverse = arith.divf %unit, %power : {T}"
# 1 / base is 0 unless the base is 1 or -1. The power itself may have wrapped.
_INVERT_INTEGER = """%sign = arith.divsi %unit, %base : {T}
  %kept = arith.muli %sign, %sign : {T}
  %inverse = arith.muli %kept, %power : {T}"""
_LEADING_ZEROS = "(%x: {T}) -> {T} {{ %count = math.ctlz %x : {T}  return %count : {T} }}"


def convert_math_to_libm(root: Op) -> None:
    """Floats narrower than f32 are computed as f32."""

    def call(op: Op, b: Rows, symbols: SymbolTable, scalars: list[Value]) -> Value:
        type = scalars[0].type
        if bit_width(type) > F64.width:
            raise Invalid(f"has no function in the C library for {type}")
        wide = F64 if type is F64 else F32
        name = _LIBM[op.__class__] + "f" * (wide is F32)
        signature = FunctionType((wide,) * len(scalars), (wide,))
        if name not in symbols:
            symbols.add(declaration := func.Func(name, signature, "private"))
            declaration.attrs, declaration.loc = {"llvm.readnone": UNIT}, op.loc
        found = symbols[name]
        if (
            not isinstance(found, func.Func)
            or found.function_type is not signature
            or found.body.first
        ):
            raise Invalid(f"needs C's @{name}, but the module has its own")
        value = b.emit(func.Call(name, [convert(b, x, wide) for x in scalars], returns=wide))
        if isinstance(op, math.Rsqrt):  # Few C libraries have it.
            value = b.emit(arith.DivF(b.constant(1, wide), value))
        return convert(b, value, type)

    _replace(root, [op for op in root.walk() if type(op) in _LIBM], call)


def convert_math_to_funcs(
    root: Op, *, min_width_of_fpowi_exponent: int = 1, convert_ctlz: bool = False
) -> None:
    def is_wanted(op: Op) -> bool:
        if isinstance(op, math.FPowI):
            return bit_width(op.operands[1].type) >= min_width_of_fpowi_exponent
        return isinstance(op, math.IPowI) or (convert_ctlz and isinstance(op, math.CtLz))

    def call(op: Op, b: Rows, symbols: SymbolTable, scalars: list[Value]) -> Value:
        types = types_of(scalars)
        name = "_".join(["__mlir", op.name.replace(".", "_"), *map(str, dict.fromkeys(types))])
        if name not in symbols:
            module = parse_source(Source(f"func.func private @{name}{_definition(op)}"))
            expand_math(module, ops="ctlz")
            for inner in (function := next(module.children())).walk():
                inner.loc = op.loc
            symbols.add(function)
        return b.emit(func.Call(name, scalars, returns=types[0]))

    _replace(root, [*filter(is_wanted, root.walk())], call)


def _definition(op: Op) -> str:
    base, exponent = element_type(op.operands[0].type), element_type(op.operands[-1].type)
    if isinstance(op, math.CtLz):
        return _LEADING_ZEROS.format(T=base)
    one, times, invert = "1", "arith.muli", _INVERT_INTEGER
    if isinstance(op, math.FPowI):
        one, times, invert = "1.0", "arith.mulf", _INVERT_FLOAT
    return _POWER.format(T=base, N=exponent, one=one, times=times, invert=invert.format(T=base))


def _replace(root: Op, ops: list[Op], call: Callable[[Op, Rows, Any, list[Value]], Value]) -> None:
    """`call` builds what replaces an op on scalars. A vector goes through it lane by lane."""
    patterns, table_of = Patterns(), cache(SymbolTable)

    @patterns.on(Op)
    def each_lane(op: Op, b: Rows) -> Value:
        symbols = table_of(next(each for each in op.ancestors() if each.traits & SYMBOL_TABLE))
        if isinstance(type := op.result.type, ScalarType):
            return call(op, b, symbols, op.operands)
        if not isinstance(type, VectorType) or type.scalable:
            raise Invalid(f"becomes a call only on scalars and fixed vectors, not on {type}")
        require_unrollable(type.size)
        lanes = zip(*map(b.elements, op.operands), strict=True)
        return b.filled(type, [call(op, b, symbols, [*lane]) for lane in lanes])

    Rows().apply_once(root, patterns, where=set(ops).__contains__)
