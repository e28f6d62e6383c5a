"""Compilation ahead of time: code that a C program links, with no Python."""

from __future__ import annotations

import ctypes
import os
import re
from contextlib import suppress
from functools import cache

from minimlir.dialects import func, llvm
from minimlir.ir import UNIT, Error, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.symbols import referenced_symbols
from minimlir.lowering import pipelines
from minimlir.lowering.analysis.origins import NO_ALIAS
from minimlir.lowering.convert.beside_c import (
    clashes_with_allocator,
    is_declaration,
    rename_symbols,
)
from minimlir.lowering.emit import DebugInfo
from minimlir.lowering.loops.canonical.versioning import frees_arguments
from minimlir.lowering.loops.threads.interface import PARALLEL_FOR

from .c_abi import C_INTERFACE, WANTS_C_INTERFACE, is_public
from .c_mismatch import c_abi_mismatch
from .engine import Form
from .header import c_names, entry_points
from .targets import Target
from .translation import translate

_C_LIBRARIES = "libc.so.6 libm.so.6 libc.so.7 libm.so.5 libc.so libSystem.dylib ucrtbase.dll"
_CALLED_BY_LLVM = re.compile(
    r"(exp10|sincos|roundeven|fm(ax|in)imum(_num)?)[fl]?|[a-z0-9]+f128|bcmp"
    r"|__[a-z]+([sdt]i|[bhsdtx]f)\d?|__(atomic|aarch64|stack_chk)_\w+"
)
"""What the host's C library may lack: a target's own functions, and the compiler's support."""


@cache
def _c_libraries() -> list[ctypes.CDLL]:
    found = []
    for name in _C_LIBRARIES.split():
        with suppress(OSError):
            found.append(ctypes.CDLL(name))
    return found


def _is_c_library_symbol(name: str) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    for library in _c_libraries():
        with suppress(AttributeError):
            return library[name] is not None
    return bool(_CALLED_BY_LLVM.fullmatch(name))


def avoid_c_library_names(module: Op) -> None:
    """Rename the private symbols that have names of the C library's, and refuse the public ones.

    A linker would give them the calls that are meant for C's, from anywhere in the program.
    """
    symbols, gets_renamed = SymbolTable(module), clashes_with_allocator(module)
    names = {}
    for name, op in symbols.items():
        if is_declaration(op) or not _is_c_library_symbol(name):
            continue
        is_exported = is_public(op) and op.props.get("linkage") not in ("private", "internal")
        if is_exported and not gets_renamed(name, op):
            raise op.error(
                f"would replace the C library's '{name}' in any program that links it; "
                f"rename it, as to @{symbols.unused_name(f'my_{name}')}, or make it private"
            )
        if name not in ("malloc", "free"):  # Those may stand in for C's, within the object.
            names[name] = symbols.unused_name(f"{name}.own")
    rename_symbols(module, names)


def _frees_noalias_argument(module: Op) -> bool:
    """Whether LLVM, if told `noalias`, might move an access to after its buffer is freed."""
    stated = (each for op in module.find(func.Func) for each in op.arg_attrs or ())
    return any(NO_ALIAS in dict(each.entries) for each in stated) and frees_arguments(module.walk())


def compile_ahead(
    module: Op,
    target: Target,
    form: Form,
    fastmath: bool = False,
    threads: bool = False,
    has_lines: bool = False,
) -> bytes:
    """Compile `module`, which is lowered in place. Each public function gains a C wrapper."""
    is_linux = "-linux" in target.machine.triple
    if threads and not is_linux:
        raise Error(f"--threads needs a target that runs Linux, not {target.machine.triple}")
    pipelines.run("lower-foreign-ops", module)
    script = pipelines.take_script(module)
    avoid_c_library_names(module)
    abilities = target.abilities()
    if pipelines.has_tensors(module):
        fuses = not script or script.fuse_tensors
        pipelines.run("bufferize", module, fuse_tensors=fuses, **abilities._asdict())
    names = c_names(module)
    wrappers = {function: names[function.sym_name] for function in entry_points(module)}
    for function in wrappers:
        function.attrs = {**function.attrs, WANTS_C_INTERFACE: UNIT}
    used = {path[0] for op in module.walk() for path in referenced_symbols(op)}
    for name, op in SymbolTable(module).items():
        # Only a warning, since another object that was made from MLIR may define it.
        if name in used and (reason := c_abi_mismatch(op, target.machine, abilities.vector_bits)):
            message = f"{spell_symbol(name)} must be compiled from MLIR too: {reason}"
            report(Diagnostic("warning", op.loc, message))
    options = {"fastmath": fastmath, "threads": threads, **abilities._asdict()}
    if script:
        options |= {"script": script.decisions(module), "fastmath": fastmath or script.fastmath}
    pipelines.run("emit", module, noalias=not _frees_noalias_argument(module), **options)
    symbols = SymbolTable(module)
    defined = (name for name, op in symbols.items() if is_public(op) and not is_declaration(op))
    exports = [name for name in defined if not _is_c_library_symbol(name)]
    for function, c_name in wrappers.items():
        wrapper = symbols[C_INTERFACE + function.sym_name]
        assert isinstance(wrapper, llvm.Func)
        wrapper.sym_name = c_name
    debug = DebugInfo(os.getcwd()) if has_lines else None
    modules = translate(module, target.machine, [*exports, *names.values()], debug=debug)
    # Several objects in one program may each bring the same support code.
    modules.texts[1:] = [
        re.sub(r"\ndefine (?!internal)", "\ndefine weak ", text) for text in modules.texts[1:]
    ]
    # The input may have parallel loops that `--optimize` outlined, even without `threads`.
    if is_linux and PARALLEL_FOR in symbols and is_declaration(symbols[PARALLEL_FOR]):
        from .runtime.standalone import with_pool  # Only now, since the runtime is slow to load.

        modules = with_pool(modules, target.machine)
    return target.generate(modules, form)
