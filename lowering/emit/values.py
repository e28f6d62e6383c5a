"""How LLVM IR spells types, symbols and constants."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from minimlir.dialects.llvm import ArrayType, FuncType, PointerType, StructType
from minimlir.dialects.llvm.constants import POISON, UNDEF, ZERO, unnest, with_scalars
from minimlir.dialects.llvm.types import FLOAT_NAMES
from minimlir.ir import Attribute, DenseAttr, Invalid, Op, Type, limits
from minimlir.ir.attributes import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    raw_value,
    wrap,
)
from minimlir.ir.dense import ResourceAttr, SparseAttr, bytes_of
from minimlir.ir.diagnostics import listed
from minimlir.ir.layout import Layout, row_major
from minimlir.ir.strings import quote
from minimlir.ir.types import ComplexType, FloatType, IntegerType, VectorType

FILLERS: dict[Attribute, str] = {ZERO: "zeroinitializer", UNDEF: "undef", POISON: "poison"}


@lru_cache(maxsize=4096)
def spell_type(type: Type) -> str:
    match type:
        case IntegerType():
            return f"i{type.width}"
        case FloatType():
            return FLOAT_NAMES[type.name]
        case PointerType():
            limits.within(type.space, limits.ADDRESS_SPACE, f"uses {type}, whose address space")
            return f"ptr addrspace({type.space})" if type.space else "ptr"
        case VectorType() if type.scalable:
            raise Invalid(f"uses {type}, but scalable vectors are unsupported")
        case VectorType():
            limits.within(type.size, limits.LANES, f"uses {type}, whose length")
            return f"<{type.size} x {spell_type(type.element)}>"
        case ArrayType():
            return f"[{type.size} x {spell_type(type.element)}]"
        case StructType():
            return enclosed(type, map(spell_type, type.members))
        case FuncType():
            inputs = [*map(spell_type, type.inputs)] + ["..."] * type.variadic
            return f"{spell_type(type.result)} ({listed(inputs)})"
    return "void"


def enclosed(type: Type, parts: Iterable[str]) -> str:
    """The parts of a struct, an array or a vector, in its brackets."""
    text = ", ".join(parts)
    if isinstance(type, StructType):
        return f"<{{ {text} }}>" if type.packed else f"{{ {text} }}"
    return f"<{text}>" if isinstance(type, VectorType) else f"[{text}]"


def _require_listable(members: int) -> None:
    limits.within(members, limits.MEMBERS, f"needs a list of {members} members, which")


def member_types(type: Type) -> Sequence[Type]:
    if isinstance(type, ArrayType):
        _require_listable(type.size)
        return [type.element] * type.size
    assert isinstance(type, StructType)
    return type.members


def spell_symbol(name: str) -> str:
    if name.isidentifier() and name.isascii():
        return f"@{name}"
    if not name or "\0" in name or name[0] == "\1":  # LLVM would strip a first byte of 1.
        raise Invalid(f"has the name {quote(name)}, which an object file cannot hold")
    if name.startswith("llvm."):
        raise Invalid(f"can only call {quote(name)}: LLVM keeps such names for its intrinsics")
    return f"@{quote(name)}"


def _float(bits: int, type: FloatType) -> str:
    """Always the bits, so that nothing is rounded and a NaN keeps its payload."""
    match type.name:
        case "f16":
            return f"0xH{bits:04X}"
        case "bf16":
            return f"0xR{bits:04X}"
        case "f80":
            return f"0xK{bits:020X}"
        case "f128":
            return f"0xL{bits % 2**64:016X}{bits >> 64:016X}"
        case "f32" if type.format.is_finite(bits):  # It is written as the equal double.
            (number,) = struct.unpack("<f", bits.to_bytes(4, "little"))
            return f"0x{struct.pack('>d', number).hex().upper()}"
        case "f32":
            bits = bits >> 31 << 63 | 0x7FF << 52 | bits % 2**23 << 29
    return f"0x{bits:016X}"


def spell_number(raw: Any, type: Type) -> str:
    """An integer's value, a float's bits, or the pair of a complex number."""
    if isinstance(type, IntegerType):
        return str(wrap(raw, type)) if type.width > 1 else "true" if raw & 1 else "false"
    if isinstance(type, FloatType):
        return _float(raw, type)
    parts = zip(raw, member_types(type), strict=True)
    return enclosed(type, (f"{spell_type(part)} {spell_number(n, part)}" for n, part in parts))


def is_zero(value: Attribute | None) -> bool:
    if isinstance(value, DenseAttr):
        return value.values in ((), (0,), ((0, 0),))
    return not raw_value(value) if isinstance(value, IntegerAttr | FloatAttr) else value is ZERO


def _dense(value: DenseAttr, type: Type) -> str:
    if is_zero(value):
        return FILLERS[ZERO]
    levels = []
    while isinstance(type, ArrayType | VectorType):
        levels.append(type)
        type = type.element
    if value.is_splat:
        _require_listable(math.prod(t.size for t in levels if isinstance(t, ArrayType)))
    spelled = {raw: spell_number(raw, type) for raw in set(value.values)}
    texts = [spelled[raw] for raw in value.values]
    for level in reversed(levels):
        prefix, size = spell_type(level.element), level.size
        texts = [f"{prefix} {text}" for text in texts]
        if not value.is_splat:
            texts = [enclosed(level, texts[i : i + size]) for i in range(0, len(texts), size)]
        elif isinstance(level, VectorType):
            texts = [f"splat ({texts[0]})"]
        else:
            texts = [enclosed(level, texts * size)]
    return texts[0]


def densified(value: Attribute, user: Op) -> Attribute:
    """Sparse elements, and those in a blob at the end of the file, as dense ones."""
    if isinstance(value, ResourceAttr):
        return DenseAttr.from_bytes(value.type, bytes_of(value, [user, *user.ancestors()][-1]))
    if isinstance(value, SparseAttr):
        _require_listable(value.type.size)
        zero = (0, 0) if isinstance(value.type.element, ComplexType) else 0
        layout: Layout[Any] = row_major(value.type.static_shape)
        indices = iter(value.indices.expanded())
        elements = [zero] * value.type.size
        for raw in value.values.expanded():
            elements[layout.linearize([*islice(indices, value.type.rank)])] = raw
        return DenseAttr.of(value.type, elements)
    return value


def spell_constant(value: Attribute, type: Type) -> str:
    value = with_scalars(value, unnest(type)[1])
    if isinstance(value, IntegerAttr | FloatAttr):
        return spell_number(raw_value(value), type)
    if isinstance(value, SymbolRefAttr):
        return spell_symbol(value.path[0])
    if isinstance(value, StringAttr):
        return f"c{quote(value.value)}"
    if isinstance(value, DenseAttr):
        return _dense(value, type)
    if isinstance(value, ArrayAttr):
        pairs = zip(value.items, member_types(type), strict=True)
        return enclosed(type, (f"{spell_type(t)} {spell_constant(v, t)}" for v, t in pairs))
    if value not in FILLERS:
        raise Invalid("has a sparse or resource constant inside a list: write it as dense<...>")
    return "null" if value is ZERO and isinstance(type, PointerType) else FILLERS[value]


def spell_mask(lanes: tuple[int, ...]) -> str:
    """A shuffle's choice of lanes. A negative one is poison."""
    picks = ", ".join(f"i32 {lane if lane >= 0 else 'poison'}" for lane in lanes)
    return f"<{len(lanes)} x i32> <{picks}>"
