"""Conversions between float formats that LLVM's own instructions would not get right."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import BF16, F32, I16, I32, IntegerType, Type, Value
from minimlir.ir.types import bit_width, element_type, with_element

from .context import Lowering


def widen(value: Value, element: Type, c: Lowering) -> Value:
    """Extend a float to a wider format."""
    type = with_element(value.type, element)
    return value if value.type is type else c.emit(llvm.FPExt(value, returns=type))


def narrow(value: Value, element: Type, c: Lowering) -> Value:
    """Truncate a float, rounding to the nearest with ties to even."""
    type = with_element(value.type, element)
    if value.type is type:
        return value
    if element is BF16 and element_type(value.type) is F32:
        return c.bitcast(_bf16_bits(value, c), type)
    return c.emit(llvm.FPTrunc(value, returns=type))


def _bf16_bits(value: Value, c: Lowering) -> Value:
    """In integer arithmetic, since a processor's own conversion may flush subnormals."""
    bits = c.bitcast(value, with_element(value.type, I32))
    sixteen, one, almost_half, quiet = (c.constant(n, bits.type) for n in (16, 1, 0x7FFF, 1 << 22))
    is_odd = c.emit(llvm.And(c.emit(llvm.LShr(bits, sixteen)), one))
    biased = c.emit(llvm.Add(bits, c.emit(llvm.Add(is_odd, almost_half))))
    is_nan = c.emit(llvm.FCmp("uno", value, value))
    chosen = c.select(is_nan, c.emit(llvm.Or(bits, quiet)), biased)
    return c.resize(c.emit(llvm.LShr(chosen, sixteen)), with_element(value.type, I16), False)


def narrow_in_mode(value: Value, element: Type, mode: str, c: Lowering) -> Value:
    """The nearest float, or its neighbour if the mode wants that.

    LLVM's constrained `fptrunc` only assumes a rounding mode, and does not set it.
    """
    nearest = narrow(value, element, c)
    bits = c.bitcast(nearest, with_element(value.type, IntegerType(bit_width(element))))
    outer, inner = (c.emit(llvm.Add(bits, c.constant(step, bits.type))) for step in (1, -1))

    def magnitude(bits: Value) -> Value:
        wide = widen(c.bitcast(bits, nearest.type), element_type(value.type), c)
        absolute: Value = c.intrinsic("fabs", wide)
        return absolute

    exact, rounded = c.intrinsic("fabs", value), magnitude(bits)
    away = c.select(c.emit(llvm.FCmp("olt", rounded, exact)), outer, bits)
    toward = c.select(c.emit(llvm.FCmp("ogt", rounded, exact)), inner, bits)
    if mode == "to_nearest_away":
        below, above = c.emit(llvm.FSub(exact, rounded)), c.emit(llvm.FSub(magnitude(away), exact))
        toward = c.select(c.emit(llvm.FCmp("oeq", below, above)), away, bits)
    elif mode != "toward_zero":
        sign = llvm.ICmp("sge" if mode == "upward" else "slt", bits, c.constant(0, bits.type))
        toward = c.select(c.emit(sign), away, toward)
    return c.bitcast(toward, nearest.type)
