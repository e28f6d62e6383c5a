"""The first value of a global."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import llvm, memref
from minimlir.dialects.llvm.types import member_type
from minimlir.ir import Block, DenseAttr, Op, Type, Value
from minimlir.ir.dense import ResourceAttr, packed_code
from minimlir.ir.traits import CONSTANT
from minimlir.ir.types import BF16, F16, F32, F64, I8, I16, I32, I64, VectorType, bit_width
from minimlir.lowering.builders.llvm_types import lower_type

from .function import constant_text
from .instructions import address_operands, cast_operands
from .values import FILLERS, densified, enclosed, is_zero, member_types, spell_constant, spell_type

_CHUNK = 4096
_CHUNK_ALIGNMENT = 64
_UNPADDED = (I8, I16, I32, I64, F16, BF16, F32, F64)
_EXPRESSIONS = llvm.PtrToInt | llvm.IntToPtr | llvm.Bitcast | llvm.AddrSpaceCast | llvm.Trunc
_Constant = str | list[Any]  # Its text, or its members.


def weights_of(op: Op) -> DenseAttr | ResourceAttr | None:
    """The first value of a global, if it is kept as the very bytes that belong in memory."""
    value, element = op.props.get("value") or op.props.get("initial_value"), None
    if isinstance(op, llvm.Global) and not op.addr_space:
        element = _flattened(op.global_type)[1]
    elif isinstance(op, memref.Global) and not (op.type.layout or op.type.space):
        element = lower_type(op.type.element)
    if not isinstance(value, DenseAttr | ResourceAttr) or not packed_code(value.type):
        return None
    is_plain = element in _UNPADDED and bit_width(element) == bit_width(value.type)
    return value if is_plain and not getattr(value, "is_splat", False) else None


def _flattened(type: Type) -> tuple[int, Type]:
    """How many elements nested arrays have, and their type."""
    count = 1
    while isinstance(type, llvm.ArrayType):
        count, type = count * type.size, type.element
    return count, type


def initializer(op: llvm.Global) -> tuple[str, int | None]:
    """The type and the value, and the alignment that they need."""
    type, value = op.global_type, op.value and densified(op.value, op)
    count, element = _flattened(type)
    if count > _CHUNK and isinstance(value, DenseAttr):
        if weights_of(op) and not value.is_splat:
            data = value.to_bytes()
            escaped = data.hex("\\")
            return f'[{len(data)} x i8] c"\\{escaped}"', op.alignment or _CHUNK_ALIGNMENT
        # LLVM IR can say "splat" of a vector only, so a huge array is laid out as vectors.
        if element in _UNPADDED and value.is_splat and not is_zero(value):
            type = llvm.ArrayType(-(-count // _CHUNK), VectorType((_CHUNK,), element))
            # Outside a packed struct, they would be aligned to more than a page.
            chunks = _typed(spell_constant(value, type), type)
            return f"<{{ {spell_type(type)} }}> <{{ {chunks} }}>", op.alignment or _CHUNK_ALIGNMENT
    if value is not None:
        return _typed(spell_constant(value, type), type), op.alignment
    return _typed("undef" if op.body.is_empty else _evaluate(op.body.entry), type), op.alignment


def _typed(constant: _Constant, type: Type) -> str:
    if isinstance(constant, list):
        constant = enclosed(type, map(_typed, constant, member_types(type)))
    return f"{spell_type(type)} {constant}"


def _evaluate(block: Block) -> _Constant:
    known: dict[Value, _Constant] = {}

    def typed(value: Value) -> str:
        return _typed(known[value], value.type)

    for op in block:
        if isinstance(op, llvm.Return):
            return known[op.values[0]]
        if op.traits & CONSTANT:
            known[op.result] = constant_text(op)
        elif isinstance(op, llvm.InsertValue):
            known[op.out] = _inserted(op, known[op.container], known[op.value])
        elif isinstance(op, _EXPRESSIONS) and op.source.type is op.out.type:
            known[op.out] = known[op.source]
        elif isinstance(op, llvm.PtrToInt) and bit_width(op.result.type) > I64.width:
            break  # No linker can fill that in.
        elif isinstance(op, _EXPRESSIONS):
            known[op.out] = f"{op.name.removeprefix('llvm.')} ({cast_operands(op, typed)})"
        elif isinstance(op, llvm.GetElementPtr):
            known[op.out] = f"getelementptr ({address_operands(op, typed)})"
        else:
            break
    raise op.error("cannot be part of a global's first value, which must be a constant")


def _inserted(op: llvm.InsertValue, container: _Constant, value: _Constant) -> _Constant:
    root = members = [container]
    index, type = 0, op.container.type
    for following in op.position:
        old = members[index]
        if isinstance(old, list):
            is_ours = members is root and op.container.has_one_use
            members[index] = new = old if is_ours else old.copy()
        elif old in FILLERS.values():
            members[index] = new = [old] * len(member_types(type))
        else:
            raise op.error("in a global must start from undef, poison or zero")
        members, index, type = new, following, member_type(type, [following])
    members[index] = value
    return root[0]
