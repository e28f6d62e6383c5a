"""Compilation ahead of time: code that a C program links, with no Python and no threads."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import UNIT, Op, SymbolTable
from minimlir.ir.symbols import referenced_symbols
from minimlir.lowering import pipelines
from minimlir.lowering.convert.plugin_ops import lower_plugin_ops
from minimlir.lowering.emit import emit_llvm_ir

from .c_abi import require_c_agrees
from .deep_loops import has_deep_loops
from .engine import Form
from .exports import C_INTERFACE, WANTS_C_INTERFACE, is_public
from .header import c_names, entry_points
from .support import with_support
from .targets import Target
from .unsupported import check_for_machine


def compile_ahead(module: Op, target: Target, form: Form) -> bytes:
    """Lowers `module` in place. Each public function gains the twin that the header declares."""
    lower_plugin_ops(module)
    names = c_names(module)
    for function in entry_points(module):
        function.attrs = {**function.attrs, WANTS_C_INTERFACE: UNIT}
    abilities = target.abilities()
    used = {path[0] for op in module.walk() for path in referenced_symbols(op)}
    for name, op in SymbolTable(module).items():
        if name in used:
            require_c_agrees(op, target.machine, abilities.vector_bits)
    pipelines.run("emit", module, **abilities._asdict())
    check_for_machine(module, target.machine)
    symbols = SymbolTable(module)
    exports = [name for name, op in symbols.items() if is_public(op)]
    for name, c_name in names.items():
        twin = symbols[C_INTERFACE + name]
        assert isinstance(twin, llvm.Func)
        twin.sym_name = c_name
    units = with_support(emit_llvm_ir(module), [*exports, *names.values()])
    # Several objects in one program may each bring the same support code.
    units.texts[1:] = [text.replace("\ndefine ", "\ndefine weak ") for text in units.texts[1:]]
    return target.generate(units._replace(optimizable=not has_deep_loops(module)), form)
