"""A module's functions and globals."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.dialects.llvm.symbols import Symbol
from minimlir.ir import Invalid, Op, StringAttr
from minimlir.ir.strings import quote

from .attributes import function_attributes, parameter_attributes
from .function import Body, untranslatable
from .initializers import initializer
from .support import intrinsic_named
from .values import spell_symbol, spell_type

_TARGET = {"llvm.data_layout": "datalayout", "llvm.target_triple": "triple"}


def emit_llvm_ir(module: Op) -> str:
    """The LLVM IR for a verified module that holds nothing but the llvm dialect."""
    parts = [
        f"target {word} = {quote(value.value)}\n"
        for key, word in _TARGET.items()
        if isinstance(value := module.attrs.get(key), StringAttr) and value.value
    ]
    for op in module.children():
        if not isinstance(op, llvm.Func | llvm.Global):
            raise untranslatable(op)
        try:
            if not op.sym_name or "\0" in op.sym_name:
                raise Invalid("needs a name that is not empty and has no zero byte")
            if op.sym_name.startswith("llvm."):
                _check_reserved(op)
            else:
                parts.append(_function(op) if isinstance(op, llvm.Func) else _global(op))
        except Invalid as fault:
            raise op.error(str(fault)) from None
    return "\n".join(parts)


def _check_reserved(op: Symbol) -> None:
    """An intrinsic needs no declaration in LLVM IR, and nothing else may have such a name."""
    if not (isinstance(op, llvm.Func) and op.body.is_empty):
        raise Invalid("cannot be defined: LLVM keeps the names that start with 'llvm.' for itself")
    intrinsic_named(op.sym_name)


def _joined(*words: str) -> str:
    return " ".join(word for word in words if word not in ("", "default", "none", "ccc"))


def _linkage(op: Symbol, is_said: bool) -> str:
    return _joined(op.linkage * is_said, "dso_local" * op.dso_local, op.visibility)


def _function(op: llvm.Func) -> str:
    signature, is_defined = op.function_type, not op.body.is_empty
    parameters = [
        f"{spell_type(type)}{parameter_attributes(op.arg_attrs, i)}{f' %arg{i}' * is_defined}"
        for i, type in enumerate(signature.inputs)
    ]
    head = _joined(
        "define" if is_defined else "declare",
        _linkage(op, op.linkage != "external"),
        op.convention,
        parameter_attributes(op.res_attrs, 0).lstrip(),
        spell_type(signature.result),
        f"{spell_symbol(op.sym_name)}({', '.join(parameters + ['...'] * signature.variadic)})",
        op.unnamed_addr,
        *function_attributes(op),
        f"section {quote(op.section)}" if op.section else "",
        f"align {op.alignment}" if op.alignment else "",
    )
    return f"{head} {{\n{Body(op.body).text()}\n}}\n" if is_defined else f"{head}\n"


def _global(op: llvm.Global) -> str:
    is_external = op.linkage in ("external", "extern_weak")
    is_declared = is_external and op.value is None and op.body.is_empty
    if op.linkage == "extern_weak" and not is_declared:
        raise Invalid("has extern_weak linkage, so it cannot have a value")
    contents, alignment = (
        (spell_type(op.global_type), op.alignment) if is_declared else initializer(op)
    )
    text = _joined(
        f"{spell_symbol(op.sym_name)} =",
        _linkage(op, is_declared or not is_external),
        "thread_local" * op.thread_local,
        op.unnamed_addr,
        f"addrspace({op.addr_space})" if op.addr_space else "",
        "externally_initialized" * op.externally_initialized,
        "constant" if op.is_constant else "global",
        contents,
    )
    text += f", section {quote(op.section)}" if op.section else ""
    return f"{text}, align {alignment}\n" if alignment else f"{text}\n"
