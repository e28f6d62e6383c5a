"""The IR after each step of the JIT's pipeline, with what the step changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from minimlir.ir import Error, Op
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import Step

MOST_LINES = 2000
Change = Literal["kept", "added", "removed"]


class Stage(NamedTuple):
    name: str
    lines: list[tuple[Change, str]]
    remark: str = ""


def stages(module: Op) -> list[Stage]:
    """Steps that change nothing are left out. If lowering fails, the last stage says why."""
    before = str(module).splitlines()
    found = [_stage("input", before, before)]

    @contextmanager
    def record(step: Step, op: Op) -> Iterator[None]:
        nonlocal before
        yield
        if (after := str(op).splitlines()) != before:
            found.append(_stage(step.name, before, after))
            before = after

    try:
        pipelines.run("jit", module.clone(), record, optimizes=True, faults=[])
    except Error as error:
        message = str(error).splitlines()
        found.append(Stage("error", [("kept", line) for line in message], "Lowering stops."))
    return found


def _stage(name: str, before: list[str], after: list[str]) -> Stage:
    is_cut = max(len(before), len(after)) > MOST_LINES
    before, after = before[:MOST_LINES], after[:MOST_LINES]
    # A new op renumbers the values after it, which is no change to their lines.
    old, new = ([re.sub(r"[%^][\w#]+|^ +", "", line) for line in text] for text in (before, after))
    lines: list[tuple[Change, str]] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [("removed", line) for line in before[i:i_end]]
        lines += [("kept" if tag == "equal" else "added", line) for line in after[j:j_end]]
    return Stage(name, lines, f"Only the first {MOST_LINES} lines are shown." if is_cut else "")
