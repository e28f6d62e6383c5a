"""minimlir-run: compile a program at any level, and call its entry function."""

from __future__ import annotations

import ctypes
import re
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from minimlir.dialects.dlti import require_usual_layout
from minimlir.ir import I1, FloatType, LocatedError, Op, Type, verify
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed, suggestion
from minimlir.ir.location import Position, Source
from minimlir.ir.symbols import defined_functions
from minimlir.ir.types import ScalarType
from minimlir.lowering import pipelines
from minimlir.lowering.schedule.placement import set_schedule
from minimlir.syntax.parser import parse_source

from .common import CommandLine, program, read_schedule, read_source

_DEEPEST_PYTHON_CALL = 12_000  # About 1,500 calls and regions of the program, on an 8 MiB stack.
_CRASHED = "minimlir-run: error: the program crashed: %s\nminimlir-run: note: "
_UNCHECKED = "run it with --check to find the op at fault\n"
_CHECKED = "the fault is in llvm ops or external code, which have no checks\n"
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
    help = "run it with no LLVM, and stop at undefined behaviour"
    line.add_argument("--interpret", action="store_true", help=help)
    line.add_argument(
        "--fastmath",
        action="store_true",
        help="let sums be reordered and fused, and math approximated",
    )
    line.add_argument("--remarks", action="store_true", help="say what was done to each loop nest")
    line.add_argument("--profile", action="store_true", help="say where the time went")
    help = "auto, none, or a transform script (the program's own, or else auto)"
    line.add_argument("--schedule", type=read_schedule, metavar="FILE", help=help)
    return line


@program
def main() -> int:
    flags = _command_line().read()
    source = read_source(flags.file)
    module = parse_source(source, allow_unregistered=flags.allow_unregistered_dialect)
    verify(module)
    require_usual_layout(module)
    set_schedule(module, flags.schedule)
    pipelines.run("lower-foreign-ops", module)
    entry = _find_entry(module, flags.e, source)
    printed = _printed_types(entry, flags.entry_point_result)
    # LLVM and NumPy are slow to import, so bad input is reported first.
    (_interpret if flags.interpret else _compile_and_run)(module, entry, printed, flags)
    return 0


def _interpret(module: Op, entry: Op, printed: Sequence[Type], flags: Namespace) -> None:
    from minimlir.interpreter import Stop
    from minimlir.interpreter.runner import RunnerMachine
    from minimlir.interpreter.values import known

    sys.setrecursionlimit(_DEEPEST_PYTHON_CALL)
    # The result overtakes the scalars that are still buffered, as it does in compiled code.
    machine = RunnerMachine(module, is_buffered=bool(printed) and not sys.stdout.isatty())
    try:
        values = machine.call(entry.props["sym_name"], [])
        pairs = zip(printed, map(known, values), strict=False)
        _print_results(printed, [bool(value) if type is I1 else value for type, value in pairs])
    except Stop as stop:
        stop.op = stop.op or entry
        raise stop.located() from None
    finally:
        machine.flush()


def _print_results(types: Sequence[Type], values: Sequence[Any]) -> None:
    for type, value in zip(types, values, strict=False):
        print(f"{value:e}" if isinstance(type, FloatType) else int(value))


def _compile_and_run(module: Op, entry: Op, printed: Sequence[Type], flags: Namespace) -> None:
    from minimlir.jit.boundary.signature import Signature
    from minimlir.jit.caller import Caller
    from minimlir.jit.program import Options, Program
    from minimlir.jit.runtime import streams, system
    from minimlir.jit.runtime.native import load_once

    paths = [path for paths in flags.shared_libs for path in paths.split(",") if path]
    signature = Signature(entry)
    options = Options(flags.level, checked=flags.check, fastmath=flags.fastmath)
    # A signal ends the process, so it needs no polls.
    compiled = Program(lambda: module, options, _load(paths), polls=False)
    function = Caller(signature, compiled)
    if flags.remarks:  # Code that comes from the disk has none.
        compiled.compiler.optimized(signature, {}, remarks=True)
    for name in {"SIGINT", "SIGPIPE"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    crashes = system.reporting_crashes(
        _CRASHED + (_CHECKED if flags.check else _UNCHECKED), load_once
    )
    # In a pipe or a file, mlir-runner's result overtakes the scalars that are still buffered.
    with crashes, streams.buffered() if printed else nullcontext():
        returned, profile = function.profile((), {}) if flags.profile else (function(), None)
        _print_results(printed, returned if isinstance(returned, tuple) else (returned,))
    if flags.profile:
        print(profile, file=sys.stderr)


def _find_entry(module: Op, name: str, source: Source) -> Op:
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
    from minimlir.jit.runtime.symbols import library_name, load_library

    return [
        load_library(library_name(path), ctypes.RTLD_GLOBAL)  # One may need another's symbols.
        for path in map(Path, paths)
        if path.exists() or not _BUILT_IN_LIBRARY.match(path.name)
    ]
