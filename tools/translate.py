"""minimlir-translate: from the llvm dialect to LLVM IR."""

from __future__ import annotations

from minimlir.ir import Error, verify
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.syntax.parser import parse_source

from .common import CommandLine, program, read_source, write_output


@program
def main() -> int:
    line = CommandLine("minimlir-translate", "Translates the llvm dialect to LLVM IR.")
    line.add_switch("--mlir-to-llvmir", "write LLVM IR as text")
    line.add_argument("-o", default="-", metavar="FILE", dest="output", help="where to write")
    flags = line.read()
    if not flags.mlir_to_llvmir:
        raise Error("name the translation to make: --mlir-to-llvmir")
    module = parse_source(read_source(flags.file))
    verify(module)
    write_output(flags.output, emit_llvm_ir(module))
    return 0
