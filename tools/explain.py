"""minimlir-explain: which elements each view selects."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator

from minimlir.explainer import Explanation
from minimlir.ir import Error
from minimlir.syntax.parser import parse_source

from .common import CommandLine, program, read_source, write_output

_BINDING = re.compile(r"([^=]+)=(?:(-?\d{1,30})|(\d{1,30}(?:x\d{1,30})*)x?)", re.ASCII)


def _binding(text: str) -> tuple[str, int | list[int]]:
    match = _BINDING.fullmatch(text)
    if not match:
        raise Error(f"--bind takes NAME=NUMBER or NAME=SHAPE, as in i=2 or A=4x6, not '{text}'")
    name, number, shape = match.groups()
    return name, int(number) if number else [*map(int, shape.split("x"))]


def _without_bindings(arguments: Iterable[str]) -> Iterator[str]:
    for word in (words := iter(arguments)):
        if word in ("--bind", "-bind"):
            next(words)
        elif not word.startswith(("--bind=", "-bind=")):
            yield word


@program
def main() -> int:
    line = CommandLine("minimlir-explain", "Shows which elements each view or slice selects.")
    line.add_argument(
        "--bind",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="give a number to an unknown (i=2, A.stride0=8), or a shape to a memref (A=4x6)",
    )
    line.add_argument(
        "--html", metavar="OUT", help="write a web page, which also follows each line to assembly"
    )
    flags = line.read()
    bindings = dict(map(_binding, flags.bind))
    module = parse_source(read_source(flags.file), None, flags.allow_unregistered_dialect)
    explanation = Explanation(module, bindings, [line.prog, *_without_bindings(sys.argv[1:])])
    if flags.html is None:
        write_output("-", explanation.text(sys.stdout.isatty() and not os.getenv("NO_COLOR")))
    else:
        write_output(flags.html, explanation.html())
    sys.stdout.flush()
    for error in explanation.errors.values():
        print(error, file=sys.stderr)
    return int(bool(explanation.errors))
