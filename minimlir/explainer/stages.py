"""The program after each step of the JIT's pipeline, and then of LLVM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from minimlir.guard import compiling
from minimlir.ir import Error, Op, verify
from minimlir.ir.diagnostics import Diagnostic, reporting_to
from minimlir.jit.host import abilities_of, host
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import Pipeline, Step

from .listings import Line, Lister, Origins
from .machine_code import machine_code

_PHASES = {"bufferize": "Bufferization", "jit-optimize": "Optimiser", "jit-lower": "Lowering"}
"""Headings, by the pipeline whose steps they cover."""
_MOST_OPS_IN_DETAIL = 5_000
"""While a program has more, each phase is shown as one step."""
_MOST_OPS = 50_000


class Stage(NamedTuple):
    phase: str
    name: str
    summary: str
    lines: Sequence[Line]
    remarks: Sequence[Diagnostic] = ()


@compiling
def stages(module: Op, origins: Origins) -> list[Stage]:
    """Lowers `module`. Idle steps are left out. If lowering fails, the last stage says why."""
    lister, phases, remarks = Lister(module, origins), [""], list[Diagnostic]()
    found = [Stage("Program", "input", "The program as it was read", lister.lines(module))]

    def record(name: str, summary: str) -> None:
        if (lines := lister.lines(module)) != found[-1].lines or remarks:
            found.append(Stage(phases[-1], name, summary, lines, [*dict.fromkeys(remarks)]))
            remarks.clear()

    @contextmanager
    def watch(step: Step, root: Op) -> Iterator[None]:
        phases.append(_PHASES.get(step.name, phases[-1]))
        with reporting_to(remarks.append):
            yield
        size = len(root.walk())
        if size > _MOST_OPS:
            raise Error(
                f"the page follows at most {_MOST_OPS} ops, but '{step.name}' leaves {size}"
            )
        if step.name in _PHASES:
            record("several steps", f"Above {_MOST_OPS_IN_DETAIL} ops, steps are shown together")
        elif size <= _MOST_OPS_IN_DETAIL and not isinstance(step.function, Pipeline):
            record(step.name, pipelines.STEPS[step.name].summary)
        phases.pop()

    try:
        verify(module)
        machine = abilities_of(host())._asdict()
        pipelines.run("jit", module, watch, optimizes=True, remarks=True, faults=[], **machine)
        for name, lines in machine_code(module, lister):
            found.append(Stage("LLVM", name, f"For {host().triple}, {host().cpu}", lines))
    except Error as error:
        lines = [Line(0, line) for line in str(error).splitlines()]
        found.append(Stage("Stopped", "error", "The program cannot be lowered further", lines))
    return found
