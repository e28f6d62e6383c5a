"""minimlir-lsp: a language server on standard input and output."""

from __future__ import annotations

import gc
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

from minimlir.ir import Error
from minimlir.ir.registry import all_ops
from minimlir.plugins import load_installed

from .common import CommandLine, program


@program
def main() -> int:
    line = CommandLine("minimlir-lsp", "A language server for MLIR, on standard input and output.")
    line.usage = "%(prog)s [flags]"
    line.add_switch("--stdio", "accepted for compatibility: there is no other transport")
    output = sys.stdout.buffer
    with redirect_stdout(sys.stdout if {"-h", "--help", "--version"} & {*sys.argv} else sys.stderr):
        flags = line.read()  # What a plug-in prints must not reach the client.
        if not find_spec("pygls"):
            raise Error("the language server needs pygls; install the extra minimlir[lsp]")
        from minimlir.editor.server import server

        load_installed()
        all_ops()  # Now, so that no answer waits for a dialect to load.
        gc.freeze()
        gc.set_threshold(100_000)  # Old versions of a file must go, but not after every few ops.
        gc.enable()
        server.allow_unregistered = flags.allow_unregistered_dialect
        server.start_io(sys.stdin.buffer, output)
    return 0
