"""The flags of minimlir-opt, which are those of mlir-opt."""

from __future__ import annotations

import sys
from argparse import ArgumentError, Namespace
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import inf

from minimlir.ir import Error
from minimlir.ir.location import SPLIT_MARKER
from minimlir.lowering.pipelines import PASSES, STEPS
from minimlir.plugins import load_file, load_installed
from minimlir.rewrite.passes import Nested, Step, find_pass, make_step, parse_pipeline

from .common import CommandLine
from .crashes import FLAG as REPRODUCER

_LISTINGS = {"h", "help", "list-passes", "show-dialects"}
_SWITCHES = {
    "--mlir-print-op-generic": "print every op in the generic form",
    "--mlir-print-debuginfo": "print locations",
    "--mlir-print-local-scope": "print maps and locations in place, with no aliases",
    "--mlir-print-ir-before-all": "print the IR before every pass",
    "--mlir-print-ir-after-all": "print the IR after every pass",
    "--mlir-print-ir-after-change": "print the IR after a pass only if the pass changed it",
    "--mlir-print-ir-after-failure": "print the IR after a pass only if the pass failed",
    "--mlir-timing": "report the time that each phase and pass takes",
    "--mlir-disable-threading": "accepted for compatibility: there is one thread anyway",
    "--mlir-pass-pipeline-local-reproducer": "accepted for compatibility: it is always of one pass",
    "--mlir-print-op-on-diagnostic": "accepted for compatibility: messages show the source line",
    "--verify-roundtrip": "check that the input survives being printed and parsed again",
    "--compare-each": "run the functions before and after each pass, and stop at a difference",
    "--show-dialects": "list the dialects",
    "--list-passes": "list the passes",
}


def _pass_names(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        find_pass(name, STEPS)
    return names


class PassLine(CommandLine):
    """Each pass is a flag, so plug-ins must load before the flags are read."""

    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, description)
        help = "where to write the result"
        self.add_argument("-o", "--o", dest="output", default="-", metavar="FILE", help=help)
        help = "as in builtin.module(func.func(cse),inline)"
        self.add_argument("-p", "--pass-pipeline", action="append", metavar="TEXT", help=help)

    def read(self, arguments: Sequence[str] | None = None) -> Namespace:
        self._load_plugins()
        self._add_passes()
        return super().read(arguments)

    def _load_plugins(self) -> None:
        named = set()
        for word, following in pairwise([*sys.argv[1:], ""]):
            name, _, value = word.lstrip("-").partition("=")
            if word.startswith("-") and name:
                named.add(name)
                if name == "load" and (file := value or following):
                    load_file(file)
        known = {flag.lstrip("-") for flag in self._option_string_actions} | {*PASSES}
        if named - known or named & _LISTINGS:
            load_installed()

    def _add_passes(self) -> None:
        for name, entry in PASSES.items():
            step = partial(make_step, name, passes=PASSES)
            help = entry.summary.replace("%", "%%")
            try:
                self.add_argument(
                    f"--{name}",
                    nargs="?",
                    action="append",
                    dest="steps",
                    type=step,
                    metavar="OPTIONS",
                    help=help,
                )
            except ArgumentError:
                raise Error(f"a plug-in's pass has the name of the flag --{name}") from None


def read_flags() -> Namespace:
    line = PassLine("minimlir-opt", "Parse MLIR, run passes on it, and print it.")
    add = line.add_argument
    add(
        "--split-input-file",
        nargs="?",
        type=lambda marker: marker or SPLIT_MARKER,
        metavar="MARKER",
        help=f"treat each part of the input between '{SPLIT_MARKER}' marks as a file of its own",
    )
    add(
        "--output-split-marker",
        default=SPLIT_MARKER,
        metavar="MARKER",
        help="what separates results",
    )
    add(
        "--verify-diagnostics",
        nargs="?",
        type=lambda mode: mode or "all",
        choices=["all", "only-expected"],
        help="succeed if the diagnostics are those that the expected-* comments state",
    )
    line.add_switch("--verify-each", "verify the IR after each pass (the default)", default=True)
    for name, help in _SWITCHES.items():
        line.add_switch(name, help)
    for when in "before", "after":
        help = f"print the IR {when} these passes"
        name = f"--mlir-print-ir-{when}"
        add(name, action="extend", default=[], type=_pass_names, metavar="PASS,...", help=help)
    for what, units in ("elementsattrs", "elements"), ("resource-strings", "characters"):
        help = f"leave out the data of constants that have more than N {units}"
        add(f"--mlir-elide-{what}-if-larger", type=int, default=inf, metavar="N", help=help)
    help = "if a pass fails, write the IR before it, and the command that runs that pass"
    add(REPRODUCER, metavar="FILE", help=help)
    return line.read()


def pipeline_of(flags: Namespace) -> list[Step | Nested]:
    if flags.pass_pipeline is None:
        return flags.steps or []
    if flags.steps:
        raise Error(f"--{flags.steps[0].name} cannot be combined with --pass-pipeline")
    if len(flags.pass_pipeline) > 1:
        raise Error("--pass-pipeline can be given only once")
    return parse_pipeline(flags.pass_pipeline[0], PASSES)
