"""Longer ways to the same value, where LLVM's code generator mishandles the plain instruction.

Each rule gives None where the plain one will do.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from minimlir.dialects import llvm
from minimlir.dialects.llvm.arithmetic import Binary
from minimlir.dialects.llvm.casts import Cast
from minimlir.ir import BF16, F32, I1, I16, I32, IntegerType, Op, VectorType
from minimlir.ir.types import bit_width
from minimlir.rewrite import Patterns

from .values import spell_mask, spell_type

if TYPE_CHECKING:
    from .function import Body

workarounds = Patterns()
_ONE_I128 = VectorType((1,), IntegerType(128))


@workarounds.on(llvm.ShuffleVector)
def shuffle_of_bf16(op: llvm.ShuffleVector, body: Body) -> str | None:
    """As integers, since LLVM moves such lanes by way of f32, which changes some NaNs."""
    type = op.operands[0].type
    if type.element is not BF16:
        return None
    bits = spell_type(type.with_element(I16))
    sides = (f"{bits} {body.add(f'bitcast {body.typed(side)} to {bits}')}" for side in op.operands)
    shuffled = body.add(f"shufflevector {', '.join(sides)}, {spell_mask(op.mask)}")
    return f"bitcast <{len(op.mask)} x i16> {shuffled} to {spell_type(op.result.type)}"


@workarounds.on(llvm.Bitcast)
def bits_of_bf16(op: Cast, body: Body) -> str | None:
    """The sign comes by way of f32: LLVM aborts if it alone is used of a plain cast."""
    if op.source.type is not BF16:
        return None
    source = body.typed(op.source)
    wide = body.add(f"bitcast float {body.add(f'fpext {source} to float')} to i32")
    high = body.add(f"trunc i32 {body.add(f'lshr i32 {wide}, 16')} to i16")
    sign = body.add(f"and i16 {high}, u0x8000")
    magnitude = body.add(f"and i16 {body.add(f'bitcast {source} to i16')}, u0x7FFF")
    bits = body.add(f"or i16 {sign}, {magnitude}")
    return f"bitcast i16 {bits} to {spell_type(op.out.type)}"


@workarounds.on(llvm.Bitcast)
def straddling_lanes(op: Cast, body: Body) -> str | None:
    """By way of one integer: LLVM misfolds a constant whose new lanes straddle the old ones."""
    source, target = op.source.type, op.out.type
    if not (isinstance(source, VectorType) and isinstance(target, VectorType)):
        return None
    if max(source.size, target.size) % min(source.size, target.size) == 0:
        return None
    whole = f"i{source.size * bit_width(source)}"
    bits = body.add(f"freeze {whole} {body.add(f'bitcast {body.typed(op.source)} to {whole}')}")
    return f"bitcast {whole} {bits} to {spell_type(target)}"


@workarounds.on(llvm.FPExt)
def bf16_lanes_past_f64(op: Cast, body: Body) -> str | None:
    """By way of f32, made of bits so that LLVM does not merge the two steps again."""
    source = op.source.type
    if not isinstance(source, VectorType) or source.element is not BF16:
        return None
    if bit_width(op.out.type) <= 64:
        return None
    halves, words, singles = (spell_type(source.with_element(each)) for each in (I16, I32, F32))
    bits = body.add(f"bitcast {body.typed(op.source)} to {halves}")
    bits = body.add(f"zext {halves} {bits} to {words}")
    bits = body.add(f"shl {words} {bits}, splat (i32 16)")
    single = body.add(f"bitcast {words} {bits} to {singles}")
    return f"fpext {singles} {single} to {spell_type(op.out.type)}"


@workarounds.on(llvm.FPToUI)
def to_odd_width(op: Cast, body: Body) -> str | None:
    """LLVM aborts on merging it with a later `umin`. A freeze keeps them apart."""
    if bit_width(op.out.type) in (8, 16, 32, 64):
        return None
    type = spell_type(op.out.type)
    return f"freeze {type} {body.add(f'fptoui {body.typed(op.source)} to {type}')}"


@workarounds.on(llvm.Add)
def lone_lane_of_i128(op: Binary, body: Body) -> str | None:
    """As scalars: LLVM makes `x + x` a shift that x86's vectors do not have."""
    if op.out.type is not _ONE_I128:
        return None
    lhs, rhs = (body.add(f"bitcast {body.typed(value)} to i128") for value in op.operands)
    return f"bitcast i128 {body.add(f'add i128 {lhs}, {rhs}')} to <1 x i128>"


@workarounds.on(*(kind for name, kind in llvm.INTRINSICS.items() if "with.overflow" in name))
def overflow_of_lanes(op: Op, body: Body) -> str | None:
    """The exact result, and whether it fits. Unoptimised code generation takes scalars only."""
    if not isinstance(type := op.operands[0].type, VectorType):
        return None
    word = op.name.split(".")[2]  # Such as `sadd`.
    extend, operator = "sext" if word[0] == "s" else "zext", word[1:]
    narrow, wide = spell_type(type), spell_type(type.with_element(IntegerType(2 * bit_width(type))))
    lhs, rhs = (body.add(f"{extend} {body.typed(value)} to {wide}") for value in op.operands)
    exact = body.add(f"{operator} {wide} {lhs}, {rhs}")
    kept = body.add(f"trunc {wide} {exact} to {narrow}")
    flags = body.add(f"icmp ne {wide} {exact}, {body.add(f'{extend} {narrow} {kept} to {wide}')}")
    pair = spell_type(op.result.type)
    half = body.add(f"insertvalue {pair} poison, {narrow} {kept}, 0")
    return f"insertvalue {pair} {half}, {spell_type(type.with_element(I1))} {flags}, 1"


@workarounds.on(llvm.InsertElement)
def lone_lane(op: llvm.InsertElement, body: Body) -> str | None:
    """It can only be lane 0, so LLVM need not look for it."""
    if op.vector.type.size > 1 or op.position.constant:
        return None
    return f"insertelement {body.listed([op.vector, op.value])}, i32 0"
