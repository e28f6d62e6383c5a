"""The whole way from a module to entry points in memory."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from minimlir.dialects import cf
from minimlir.ir import LocatedError, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import suggestion
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.lowering.pipeline import lower_to_llvm

from .boundary.signature import Signature
from .engine import LoadedCode, ObjectCode, compile_object
from .runtime import faults, find_symbol, streams, support_code
from .runtime.functions import C_INTERFACE, FUNCTIONS

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_SILENT = {"malloc", "aligned_alloc", "free"}
_BF16_HELPERS = ("__truncsfbf2", "__truncdfbf2")


class Executable:
    """Machine code with an entry point for each of `signatures`. `module` is left as it was."""

    def __init__(
        self,
        module: Op,
        signatures: Sequence[Signature],
        opt_level: int,
        libraries: Sequence[ctypes.CDLL] = (),
    ) -> None:
        lowered = _lower(module)
        sites = faults.replace_aborts(lowered)
        unused_name = SymbolTable(lowered).unused_name
        entries = {unused_name(f"minimlir.entry.{i}"): each for i, each in enumerate(signatures)}
        code = _compile(emit_llvm_ir(lowered), entries, bool(sites), opt_level)
        imports = {name: _resolve(name, module, libraries) for name in code.imports}
        self._code = LoadedCode(code, imports)
        self._guard = faults.Guard(self._code.address(faults.GUARD), sites) if sites else None
        self._may_print = not _SILENT.issuperset(imports)
        self._entries = {each.name: _Entry(self._code.address(at)) for at, each in entries.items()}

    def call(self, name: str, frame: object) -> None:
        if self._may_print:
            streams.before_call()
        try:
            if self._guard:
                self._guard.call(self._entries[name], frame)
            else:
                self._entries[name](frame)
        finally:
            if self._may_print:
                streams.after_call()


def _lower(module: Op) -> Op:
    lowered = module.clone()
    for assertion in lowered.find(cf.Assert):
        assertion.message = f"assertion failed: {assertion.message}"
    lower_to_llvm(lowered)
    return lowered


def _compile(text: str, entries: dict[str, Signature], guarded: bool, opt_level: int) -> ObjectCode:
    # Entry points join the program's own unit, which alone sees its internal functions.
    points = (signature.entry_point(name) for name, signature in entries.items())
    units, exports = ["\n".join([text, *points])], {*entries}
    if guarded:
        units.append(support_code("faults"))
        exports.add(faults.GUARD)
    if "bfloat" in text:
        units.append(support_code("bf16"))
        exports.update(_BF16_HELPERS)
    return compile_object(units, exports, opt_level)


def _resolve(name: str, module: Op, libraries: Sequence[ctypes.CDLL]) -> int:
    if address := find_symbol(name, libraries):
        return address
    symbols = SymbolTable(module)
    declaration = symbols.get(name) or symbols.get(name.removeprefix(C_INTERFACE)) or module
    hint = suggestion(name, FUNCTIONS)
    if C_INTERFACE + name in FUNCTIONS:
        hint = "; declare it with 'attributes {llvm.emit_c_interface}'"
    message = f"{spell_symbol(name)} is not defined here, in the runtime or in a loaded library"
    raise LocatedError(declaration.loc, message + hint)
