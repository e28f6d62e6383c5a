"""minimlir-run: compile a program at any level, and call its entry function."""

from __future__ import annotations

import ctypes
import re
import signal
from contextlib import nullcontext
from pathlib import Path

from minimlir.ir import FloatType, LocatedError, Op, Type, verify
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed, suggestion
from minimlir.ir.location import Position, Source
from minimlir.ir.types import ScalarType
from minimlir.lowering.plugin_ops import lower_plugin_ops
from minimlir.syntax.parser import parse_source

from .common import CommandLine, program, read_source

_BUILT_IN_LIBRARY = re.compile(r"(lib)?mlir_(c_runner|runner|float16)_utils\b")


def _command_line() -> CommandLine:
    line = CommandLine("minimlir-run", "Compile an MLIR program for this machine, and run it.")
    line.add_argument("-e", default="main", metavar="NAME", help="the function to call (main)")
    for level in range(4):
        help = f"optimise at level {level}" + " (the default)" * (level == 3)
        line.add_argument(
            f"--O{level}", dest="level", action="store_const", const=level, default=3, help=help
        )
    line.add_argument(
        "--shared-libs",
        action="append",
        default=[],
        metavar="LIB,...",
        help="libraries that define external functions; upstream's runner utilities are built in",
    )
    line.add_argument(
        "--entry-point-result",
        choices=["void", "i32", "i64", "f32"],
        help="the result to print; by default, all that the function returns",
    )
    line.add_argument("--check", action="store_true", help="stop at a fault, and say where it is")
    line.add_argument("--remarks", action="store_true", help="say what was done to each loop nest")
    return line


@program
def main() -> int:
    flags = _command_line().read()
    source = read_source(flags.file)
    module = parse_source(source)
    verify(module)

    # LLVM and NumPy are slow to import, so bad input is reported first.
    from minimlir.jit.boundary.caller import Caller
    from minimlir.jit.boundary.signature import Signature
    from minimlir.jit.program import Options, Program
    from minimlir.jit.runtime import streams
    from minimlir.jit.runtime.crashes import explaining_crashes

    lower_plugin_ops(module)
    entry = _find_entry(module, flags.e, source)
    printed = _printed_types(entry, flags.entry_point_result)
    paths = [path for paths in flags.shared_libs for path in paths.split(",") if path]
    signature = Signature(entry)
    compiled = Program(module, Options(flags.level, checked=flags.check), _load(paths))
    function = Caller(signature, compiled)
    if flags.remarks:  # Code that comes from the disk has none.
        compiled.optimized(signature, {}, remarks=True)
    for number in signal.SIGINT, signal.SIGPIPE:  # Python's handlers wait for the call to end.
        signal.signal(number, signal.SIG_DFL)
    # In a pipe or a file, mlir-runner's result overtakes the scalars that are still buffered.
    with explaining_crashes(flags.check), streams.buffered() if printed else nullcontext():
        returned = function()
        values = returned if isinstance(returned, tuple) else (returned,)
        for type, value in zip(printed, values, strict=False):
            print(f"{value:e}" if isinstance(type, FloatType) else int(value))
    return 0


def _find_entry(module: Op, name: str, source: Source) -> Op:
    from minimlir.jit.library import defined_functions

    functions = defined_functions(module)
    if name not in functions:
        hint = suggestion(name, functions) or "; name another with -e" * bool(functions)
        message = f"the program defines no function {spell_symbol(name)} to run{hint}"
        raise LocatedError(Position(source, 0), message)
    return functions[name]


def _printed_types(entry: Op, claimed: str | None) -> tuple[Type, ...]:
    type = entry.props["function_type"]
    results: tuple[Type, ...] = type.results
    if type.inputs:
        raise entry.error(f"is the entry point, but takes {count(len(type.inputs), 'argument')}")
    if claimed == "void":
        return ()
    if claimed and listed(results) != claimed:
        raise entry.error(f"returns ({listed(results)}), but --entry-point-result is {claimed}")
    if not all(isinstance(result, ScalarType) for result in results):
        raise entry.error(f"returns ({listed(results)}), but only numbers can be printed")
    return results


def _load(paths: list[str]) -> list[ctypes.CDLL]:
    from minimlir.jit.runtime import library_name, load_library

    return [
        load_library(library_name(path), ctypes.RTLD_GLOBAL)  # One may need another's symbols.
        for path in map(Path, paths)
        if path.exists() or not _BUILT_IN_LIBRARY.match(path.name)
    ]
