"""The func dialect."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import func, llvm
from minimlir.ir import UNIT, Attribute, Invalid, MemRefType, Op, Type, Value
from minimlir.ir.attributes import DictAttr
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.analysis.origins import NO_ALIAS
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.rewrite import Patterns

from .branches import lower_arguments
from .c_interface import add_c_interface
from .context import Lowered, Lowering
from .convention import Convention, Held, around
from .descriptors import Unranked, field_names

rules = Patterns()
_NO_ATTRIBUTES = DictAttr(())
_ALIGNED_POINTER = 1  # Its place among the arguments that a memref becomes.
_HEADER = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


@rules.on(func.Func)
def lower_function(op: func.Func, c: Lowering) -> Lowered:
    convention = c.convention(op)
    if not convention.is_possible:
        return None
    new = c.redefine(llvm.Func(op.sym_name, convention.type, sym_visibility=op.sym_visibility))
    _carry_attributes(op, new, convention, c.noalias)
    new.body.take(op.body)
    if not new.body.is_empty:
        entry = new.body.entry
        old, entry.arguments = entry.arguments, []
        values = [*map(entry.add_argument, new.function_type.inputs)]
        for value, name in zip(values, _argument_names(old, convention), strict=True):
            value.name = name
        with c.inside(entry):
            for argument, held in zip(old, convention.receive(c, values), strict=True):
                c.replace(argument, held)
            for block in new.body:
                if not block.users:  # The others' arguments are lowered with the first branch in.
                    lower_arguments(block, c)
    if "llvm.emit_c_interface" in op.attrs and not convention.is_bare:
        add_c_interface(new, convention, c)
    new.verify()  # Its attributes may not suit its lowered types or each other.
    return []


def _argument_names(old: list[Value], convention: Convention) -> Iterator[str]:
    for value in old:
        if value.name and isinstance(value.type, MemRefType) and not convention.is_bare:
            yield from (f"{value.name}.{field}" for field in field_names(value.type.rank))
        else:
            yield from [""] * len(convention.argument_types(value.type))


def _carry_attributes(
    old: func.Func, new: llvm.Func, convention: Convention, noalias: bool
) -> None:
    """Those that name a property of `llvm.func` become it, with or without the prefix."""
    attrs = {key: value for key, value in old.attrs.items() if key != "func.varargs"}
    for key, field in new.declaration.props.items():
        if key not in _HEADER and (attribute := attrs.pop(f"llvm.{key}", attrs.pop(key, None))):
            new.props[field.name] = new.decode_prop(key, attribute)
    new.attrs = attrs
    new.no_inline |= old.no_inline
    signature = old.function_type
    if old.arg_attrs:
        new.arg_attrs = _argument_attributes(old.arg_attrs, convention, noalias)
    if old.res_attrs and len(signature.results) == 1:
        new.res_attrs = (_lower_attributes(old.res_attrs[0], signature.results[0], convention),)


def _argument_attributes(
    old: tuple[DictAttr, ...], convention: Convention, noalias: bool = False
) -> tuple[DictAttr, ...]:
    new: list[DictAttr] = []
    for attributes, type in zip(old, convention.signature.inputs, strict=True):
        lowered = _lower_attributes(attributes, type, convention)
        parts = [lowered for _ in convention.argument_types(type)]
        has_descriptor = isinstance(type, MemRefType) and not convention.is_bare
        if noalias and has_descriptor and NO_ALIAS in dict(attributes.entries):
            parts[_ALIGNED_POINTER] = DictAttr.of({NO_ALIAS: UNIT})
        new += parts
    return tuple(new)


def _lower_attributes(attributes: DictAttr, type: Type, convention: Convention) -> DictAttr:
    if isinstance(type, AnyMemRefType) and not convention.is_bare:
        return _NO_ATTRIBUTES
    return DictAttr(tuple((key, _lower_if_type(value)) for key, value in attributes.entries))


def _lower_if_type(value: Attribute) -> Attribute:
    return (lower_type(value) or value) if isinstance(value, Type) else value


@rules.on(func.Return)
def lower_return(op: func.Return, c: Lowering) -> Lowered:
    function = op.parent
    if not isinstance(function, llvm.Func):
        return None
    is_bare = c.is_bare(function)
    values = [
        c.ranked(value).aligned
        if is_bare and isinstance(value.type, MemRefType)
        else c.escaping(value)
        for value in op.values
    ]
    if values[1:]:
        values = [c.aggregate(function.function_type.result, values)]
    return llvm.Return(values)


@rules.on(llvm.Return)
def check_return(op: llvm.Return, c: Lowering) -> Lowered:
    """Inside a `func.func` its operands could not be checked. Now its function has llvm types."""
    op.verify()
    return None


def _convention_of(name: str, c: Lowering) -> Convention:
    function = c.symbols[name]
    assert isinstance(function, func.Func)
    return c.convention(function)


@rules.on(func.Call)
def lower_call(op: func.Call, c: Lowering) -> Lowered:
    convention = _convention_of(op.callee, c)
    if not convention.is_possible:
        return None
    call = c.add(convention.call(op.callee, [*convention.send(c, [*map(c.lowered, op.arguments)])]))
    call.no_inline = op.no_inline
    return _results(op, call, convention, c)


@rules.on(func.CallIndirect)
def lower_indirect_call(op: func.CallIndirect, c: Lowering) -> Lowered:
    convention = Convention(op.callee.type, c.bare_pointers)
    if not convention.is_possible:
        return None
    arguments = [c[op.callee], *convention.send(c, [*map(c.lowered, op.arguments)])]
    call = c.add(convention.call(None, arguments))
    if op.arg_attrs:  # No declaration says how the callee wants its arguments.
        call.arg_attrs = _argument_attributes(op.arg_attrs, convention)
        call.verify()  # They may not suit the lowered types.
    return _results(op, call, convention, c)


def _results(op: Op, call: llvm.Call, convention: Convention, c: Lowering) -> list[Held]:
    def take(value: Value, type: Type) -> Held:
        if convention.is_bare and isinstance(type, MemRefType):
            return around(type, value)
        held = c.unpack(value, type)
        if not isinstance(held, Unranked):
            return held
        ours = held.copied(c)  # The callee put the descriptor on the heap.
        c.free(held.pointer)
        return ours

    values = call.results
    if op.results[1:]:
        values = [c.extract(call.result, index) for index in range(len(op.results))]
    return [*map(take, values, op.result_types)]


@rules.on(func.Constant)
def lower_function_value(op: func.Constant, c: Lowering) -> Lowered:
    own = _convention_of(op.value, c)
    if not own.is_possible:
        return None
    if own.registers != "ccc" or own.type is not own._replace(is_bare=c.bare_pointers).type:
        raise Invalid("a function with a calling convention of its own can only be called by name")
    return llvm.AddressOf(op.value)
