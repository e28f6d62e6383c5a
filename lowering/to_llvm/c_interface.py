"""`llvm.emit_c_interface`: a wrapper `_mlir_ciface_<name>` that C can call, or can implement.

The wrapper takes each memref as a pointer to its descriptor. A result that is a struct is written
through an extra first argument.
"""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import Block, Invalid, Value
from minimlir.ir.attributes import DictAttr, spell_symbol
from minimlir.ir.types import AnyMemRefType

from .context import Lowering
from .convention import Convention


def add_c_interface(function: llvm.Func, convention: Convention, c: Lowering) -> None:
    """Add the wrapper that C calls or, for a declaration, the body that calls C."""
    name = f"_mlir_ciface_{function.sym_name}"
    if convention.is_variadic:
        raise Invalid("it is variadic, so it cannot have a C interface")
    if name in c.symbols:
        error = function.error(f"needs the name {spell_symbol(name)} for its C interface")
        raise error.note(c.symbols[name].loc, "but the name is taken here")
    result, old_inputs = function.function_type.result, convention.signature.inputs
    hidden = [llvm.PTR] * isinstance(result, llvm.StructType)
    inputs = [llvm.PTR if isinstance(type, AnyMemRefType) else c.type(type) for type in old_inputs]
    type = llvm.FuncType(llvm.VOID if hidden else result, (*hidden, *inputs))
    wrapper = c.add(llvm.Func(name, type, sym_visibility=function.sym_visibility))
    wrapper.attrs = function.attrs
    wrapper.res_attrs = None if hidden else function.res_attrs
    if function.arg_attrs:
        attrs, position = [DictAttr(())] * len(hidden), 0
        for old in old_inputs:
            attrs.append(function.arg_attrs[position])
            position += len(convention.argument_types(old))
        wrapper.arg_attrs = tuple(attrs)
    if function.body.is_empty:
        function.linkage = "private"
        with c.inside(function.body.append(Block(function.function_type.inputs))):
            _call_c(function, wrapper, convention, c)
    else:
        with c.inside(wrapper.body.append(Block(type.inputs))):
            _call_from_c(function, convention, c)


def _call_c(function: llvm.Func, wrapper: llvm.Func, convention: Convention, c: Lowering) -> None:
    result = function.function_type.result
    hidden = [c.slot(result)] if isinstance(result, llvm.StructType) else []
    arguments = [
        held if isinstance(held, Value) else c.spill(held.pack(c))
        for held in convention.receive(c, c.scope.arguments)
    ]
    call = c.add(
        llvm.Call(wrapper.sym_name, hidden + arguments, returns=wrapper.function_type.results)
    )
    c.add(llvm.Return([c.load(hidden[0], result)] if hidden else call.results))


def _call_from_c(function: llvm.Func, convention: Convention, c: Lowering) -> None:
    inputs, values = convention.signature.inputs, c.scope.arguments
    hidden = len(values) - len(inputs)
    held = [
        c.unpack(c.load(value, c.type(type)), type) if isinstance(type, AnyMemRefType) else value
        for value, type in zip(values[hidden:], inputs, strict=True)
    ]
    call = c.add(convention.call(function.sym_name, [*convention.send(c, held)]))
    if hidden:
        c.add(llvm.Store(call.result, values[0]))
    c.add(llvm.Return(() if hidden else call.results))
