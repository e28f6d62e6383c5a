"""Compilation ahead of time: code that a C program links, with no Python and no threads."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import UNIT, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.symbols import referenced_symbols
from minimlir.lowering import pipelines
from minimlir.lowering.convert.plugin_ops import lower_plugin_ops

from .c_abi import C_INTERFACE, WANTS_C_INTERFACE, is_public, why_c_disagrees
from .engine import Form
from .header import c_names, entry_points
from .targets import Target
from .translation import translate


def compile_ahead(module: Op, target: Target, form: Form, fastmath: bool = False) -> bytes:
    """Lowers `module` in place. Each public function gains the twin that the header declares."""
    lower_plugin_ops(module)
    abilities = target.abilities()
    if pipelines.has_tensors(module):
        pipelines.run("bufferize", module, **abilities._asdict())
    names = c_names(module)
    twins = {function: names[function.sym_name] for function in entry_points(module)}
    for function in twins:
        function.attrs = {**function.attrs, WANTS_C_INTERFACE: UNIT}
    used = {path[0] for op in module.walk() for path in referenced_symbols(op)}
    for name, op in SymbolTable(module).items():
        # Only a warning, since another object that was made from MLIR may define it.
        if name in used and (reason := why_c_disagrees(op, target.machine, abilities.vector_bits)):
            message = f"{spell_symbol(name)} must be compiled from MLIR too: {reason}"
            report(Diagnostic("warning", op.loc, message))
    pipelines.run("emit", module, fastmath=fastmath, **abilities._asdict())
    symbols = SymbolTable(module)
    exports = [name for name, op in symbols.items() if is_public(op)]
    for function, c_name in twins.items():
        twin = symbols[C_INTERFACE + function.sym_name]
        assert isinstance(twin, llvm.Func)
        twin.sym_name = c_name
    modules = translate(module, target.machine, [*exports, *names.values()])
    # Several objects in one program may each bring the same support code.
    modules.texts[1:] = [text.replace("\ndefine ", "\ndefine weak ") for text in modules.texts[1:]]
    return target.generate(modules, form)
