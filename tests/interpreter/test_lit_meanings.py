"""The passes that a lit test runs leave its functions doing what they did."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from minimlir.comparison import compare_modules
from minimlir.ir import LocatedError, verify
from minimlir.ir.diagnostics import reporting_to
from minimlir.ir.location import Source
from minimlir.lowering import pipelines
from minimlir.lowering.pipelines import PASSES
from minimlir.rewrite.passes import Runner, make_step, parse_pipeline, schedule
from minimlir.syntax.parser import parse_source

SUITE = Path(__file__).parents[1] / "lit"
CALLS, STEPS = 20, 10_000
FEWEST_FUNCTIONS = 125


def pipelines_in(text):
    """Those of the commands that run `minimlir-opt` on the file itself, and are to succeed."""
    for command in re.findall(r"RUN: minimlir-opt ([^|\n]*%s[^|\n]*)", text.replace("\\\n", "")):
        steps = []
        for word in shlex.split(command):
            name, _, options = word.lstrip("-").partition("=")
            if name == "pass-pipeline":
                steps += parse_pipeline(options, PASSES)
            elif name in PASSES:
                steps.append(make_step(name, options, PASSES))
        if steps:
            yield steps


def transformed(text):
    """Each part of a file, before and after each pass that changes it."""
    for steps in pipelines_in(text):
        for part in text.split("// -----"):
            with suppress(LocatedError):  # It tests a diagnostic.
                verify(module := parse_source(Source(part), allow_unregistered=True))
                for step, op in schedule(steps, module):
                    before = module.clone()
                    Runner(pipelines.STEPS).run(step, op)
                    if str(before) != str(module):
                        yield before, module


def read(path):
    return path.read_text(errors="replace").replace("%S/", f"{path.parent}/")


def test_no_pass_changes_a_result_of_its_lit_input():
    compared, faults = set(), []
    with reporting_to(lambda _: None):
        for path in sorted(SUITE.rglob("*.mlir")):
            for before, after in transformed(read(path)):
                comparison = compare_modules(before, after, calls=CALLS, steps=STEPS)
                compared |= {(path, name) for name, calls in comparison.calls.items() if calls}
                if comparison.differs:
                    faults.append(f"{path}:\n{comparison}")
    assert not faults, "\n".join(faults)
    assert len(compared) >= FEWEST_FUNCTIONS
