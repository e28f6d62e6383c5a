"""minimlir-reduce: the smallest program that still shows a fault."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from minimlir.ir import Error
from minimlir.reducer import Reducer
from minimlir.reducer.symptoms import Command, Passes
from minimlir.syntax.printer import print_op

from .common import program, read_module, write_output
from .opt_flags import PassLine, pipeline_of


def _say(text: str) -> None:
    print(f"minimlir-reduce: {text}", file=sys.stderr, flush=True)


@program
def main() -> int:
    line = PassLine(
        "minimlir-reduce",
        "Print the smallest valid program on which a command still succeeds, or on which some "
        "passes still crash, give invalid IR or change a result.",
    )
    help = "a shell command that exits with 0 if the file that is added to it shows the fault"
    line.add_argument("--test", metavar="COMMAND", help=help)
    flags = line.read()
    if bool(steps := pipeline_of(flags)) == bool(flags.test):
        raise Error("say what to keep: give --test COMMAND or some passes, but not both")
    module = read_module(flags.file, flags.allow_unregistered_dialect)
    text = f"{print_op(module)}\n"
    with TemporaryDirectory(prefix="minimlir-reduce-") as folder:
        test: Callable[[str], bool]
        if flags.test:
            test = Command(flags.test, Path(folder, "reduced.mlir"))
            if not test(text):
                raise Error("the test must exit with 0 on the input, as minimlir-opt prints it")
        else:
            test = Passes(steps, text)
            _say(f"keeping this: {test.symptom}")
        reducer = Reducer(module, test, _say)
        try:
            _say(reducer.progress)
            reducer.run()
        except KeyboardInterrupt:
            write_output(flags.output, reducer.text)
            raise
    _say(f"done, with {reducer.progress}")
    write_output(flags.output, reducer.text)
    return 0
