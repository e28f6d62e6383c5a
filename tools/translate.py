"""minimlir-translate: from MLIR to LLVM IR, assembly, an object file or a C header."""

from __future__ import annotations

import argparse
import os
import stat
import sys

from minimlir.ir import Error, Op
from minimlir.lowering.emit import emit_llvm_ir

from .common import CommandLine, program, read_module, read_schedule, write_output

_WITH_EMIT = "target", "cpu", "fastmath", "threads", "schedule", "g"


def _command_line() -> CommandLine:
    line = CommandLine("minimlir-translate", "Translates MLIR for other compilers and for linkers.")
    line.add_switch("--mlir-to-llvmir", "write the llvm dialect as LLVM IR, op for op")
    line.add_argument(
        "--emit",
        choices=["llvm", "asm", "obj", "header"],
        help="compile a program at any level, or write the C header for its object",
    )
    line.add_argument("--target", metavar="TRIPLE", help="the machine to compile for (this one)")
    line.add_argument("--cpu", metavar="NAME", help="its CPU (this one, or a --target's oldest)")
    line.add_switch("--fastmath", "let sums be reordered and fused, and math approximated")
    line.add_switch("--threads", "share out parallel loops over a pool that the code carries")
    line.add_argument("-g", action="store_true", help="add line tables, for gdb and perf")
    help = "auto, none, or a transform script (the program's own, or else auto)"
    line.add_argument("--schedule", type=read_schedule, metavar="FILE", help=help)
    line.add_argument("-o", default="-", metavar="FILE", dest="output", help="where to write")
    return line


@program
def main() -> int:
    flags = _command_line().read()
    if flags.mlir_to_llvmir == bool(flags.emit):
        raise Error("name the translation to make: --mlir-to-llvmir or --emit, but not both")
    if any(vars(flags)[name] for name in _WITH_EMIT) and not flags.emit:
        raise Error("--target, --cpu, --fastmath, --threads, --schedule and -g go with --emit")
    if flags.emit == "obj" and _is_terminal(flags.output):
        raise Error("an object file is binary, and is not written to a terminal; use -o FILE")
    module = read_module(flags.file, flags.allow_unregistered_dialect)
    write_output(flags.output, _compile(module, flags) if flags.emit else emit_llvm_ir(module))
    return 0


def _is_terminal(path: str) -> bool:
    if path == "-":
        return sys.stdout.isatty()
    if not os.path.exists(path) or not stat.S_ISCHR(os.stat(path).st_mode):
        return False
    with open(path, "wb") as device:
        return device.isatty()


def _compile(module: Op, flags: argparse.Namespace) -> str | bytes:
    # LLVM is slow to import, so bad input is reported first.
    from minimlir.jit.ahead import avoid_c_library_names, compile_ahead
    from minimlir.jit.header import c_header
    from minimlir.jit.targets import Target
    from minimlir.lowering.pipelines import take_script
    from minimlir.lowering.schedule.placement import set_schedule

    target = Target(flags.target, flags.cpu)
    set_schedule(module, flags.schedule)
    if flags.emit != "header":
        return compile_ahead(module, target, flags.emit, flags.fastmath, flags.threads, flags.g)
    take_script(module)  # It may change the functions' types.
    avoid_c_library_names(module)
    return c_header(module)
