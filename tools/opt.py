"""minimlir-opt: parse, run passes, print."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from minimlir.ir import Error, verify
from minimlir.ir.location import Source
from minimlir.lowering.passes import PASSES
from minimlir.rewrite.passes import make_step
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op


def main() -> int:
    flags = dict.fromkeys(
        ["split-input-file", "allow-unregistered-dialect", "mlir-print-op-generic"], False
    )
    steps, path = [], "-"
    for argument in sys.argv[1:]:
        name, _, options = argument.lstrip("-").partition("=")
        if name in flags:
            flags[name] = True
        elif argument.startswith("-") and name:
            steps.append(make_step(name, options, PASSES))
        else:
            path = argument
    source = Source.decode(
        sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes(), path
    )
    cuts = (
        [m.span() for m in re.finditer("// -----(?!-)", source.text)]
        if flags["split-input-file"]
        else []
    )
    edges = [0, *(edge for cut in cuts for edge in cut), len(source.text)]
    outputs, status = [], 0
    for span in zip(edges[::2], edges[1::2], strict=True):
        try:
            module = parse_source(source, span, flags["allow-unregistered-dialect"])
            verify(module)
            for step in steps:
                step.function(module, **step.options)
                verify(module)
            outputs.append(print_op(module, Style(flags["mlir-print-op-generic"])) + "\n\n")
        except Error as error:
            print(error, file=sys.stderr)
            outputs.append("")
            status = 1
    sys.stdout.write("// -----\n".join(outputs))
    return status
