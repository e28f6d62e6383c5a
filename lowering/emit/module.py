"""A module's functions and globals."""

from __future__ import annotations

import re

from minimlir.dialects import llvm
from minimlir.dialects.llvm.symbols import Symbol
from minimlir.ir import Invalid, Op, StringAttr
from minimlir.ir.strings import quote

from .attributes import function_attributes, parameter_attributes
from .function import Body, untranslatable
from .initializers import initializer
from .intrinsics import intrinsic_named
from .line_table import DebugInfo
from .refusals import check
from .values import spell_symbol, spell_type

_TARGET = {"llvm.data_layout": "datalayout", "llvm.target_triple": "triple"}
_SECTIONS = {".bss", ".data", ".rodata", ".text"}
_BEHAVIOURS = {"error": 1, "warning": 2, "override": 4, "max": 7, "min": 8}
_FLAG = re.compile(
    r'#llvm\.mlir\.module_flag<\s*(\w+),\s*("[^"\\]*"),\s*(?:(-?\d+)\s*:\s*(i\d+)|("[^"\\]*"))\s*>'
)


def emit_llvm_ir(module: Op, debug: DebugInfo | None = None) -> str:
    """The LLVM IR for a verified module that holds nothing but the llvm dialect."""
    parts = [
        f"target {word} = {quote(value.value)}\n"
        for key, word in _TARGET.items()
        if isinstance(value := module.attrs.get(key), StringAttr) and value.value
    ]
    sections = _SECTIONS | {op.section for op in module.children() if isinstance(op, Symbol)}
    for op in module.children():
        if isinstance(op, llvm.ModuleFlags):
            for flag in op.flags.items:
                node = f"!{len(parts) + 1}"
                parts.append(f"!llvm.module.flags = !{{{node}}}\n{node} = {_flag(op, str(flag))}\n")
            continue
        if not isinstance(op, llvm.Func | llvm.Global):
            raise untranslatable(op)
        try:
            if op.sym_name in sections:
                raise Invalid("has the name of a section, which is a symbol too")
            check(op)
            if isinstance(op, llvm.Global):
                parts.append(_global(op))
            elif op.sym_name.startswith("llvm.") and op.body.is_empty:
                intrinsic_named(op.sym_name)  # It needs no declaration in LLVM IR.
            else:
                parts.append(_function(op, debug))
        except Invalid as fault:
            raise op.error(str(fault)) from None
    if any(", !llvm.loop !0" in part for part in parts):
        parts.append('!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}\n')
    return "\n".join([*parts, debug.definitions()] if debug else parts)


def _flag(op: Op, text: str) -> str:
    if not (match := _FLAG.fullmatch(text)) or match[1] not in _BEHAVIOURS:
        raise op.error(f"can be translated only with integers and strings, not with {text}")
    behaviour, key, number, type, string = match.groups()
    value = f"!{string}" if string else f"{type} {number}"
    return f"!{{i32 {_BEHAVIOURS[behaviour]}, !{key}, {value}}}"


def _joined(*words: str) -> str:
    return " ".join(word for word in words if word not in ("", "default", "none", "ccc"))


def _linkage(op: Symbol, is_said: bool) -> str:
    return _joined(op.linkage * is_said, "dso_local" * op.dso_local, op.visibility)


def _function(op: llvm.Func, debug: DebugInfo | None) -> str:
    signature, is_defined = op.function_type, not op.body.is_empty
    body = Body(op.body, debug) if is_defined else None
    names = [f" {name}" for name in body.names.values()] if body else [""] * len(signature.inputs)
    parameters = [
        f"{spell_type(type)}{parameter_attributes(op.arg_attrs, i)}{names[i]}"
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
        f"!dbg {debug.node(op)}" if debug and is_defined else "",
    )
    return f"{head} {{\n{body.text()}\n}}\n" if body else f"{head}\n"


def _global(op: llvm.Global) -> str:
    contents, alignment = (
        (spell_type(op.global_type), op.alignment) if op.is_declaration else initializer(op)
    )
    text = _joined(
        f"{spell_symbol(op.sym_name)} =",
        _linkage(op, op.is_declaration or op.linkage != "external"),
        "thread_local" * op.thread_local,
        op.unnamed_addr,
        f"addrspace({op.addr_space})" if op.addr_space else "",
        "externally_initialized" * op.externally_initialized,
        "constant" if op.is_constant else "global",
        contents,
    )
    text += f", section {quote(op.section)}" if op.section else ""
    return f"{text}, align {alignment}\n" if alignment else f"{text}\n"
