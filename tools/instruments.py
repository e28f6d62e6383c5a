"""Ways to watch a pipeline: the IR around each pass, and where the time goes."""

from __future__ import annotations

import atexit
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from textwrap import indent
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from minimlir.ir import LocatedError, Op, verify
from minimlir.rewrite.passes import Step
from minimlir.syntax.printer import Style, print_op

if TYPE_CHECKING:
    from minimlir.comparison.child import Child

NOTHING_COMPARED = 4
"""The exit status when no call could be compared."""


class Dumps(NamedTuple):
    """The names of the passes to print the IR before and after."""

    before: Collection[str]
    after: Collection[str]
    only_changes: bool
    only_failures: bool
    style: Style

    @contextmanager
    def around(self, step: Step, op: Op) -> Iterator[None]:
        if step.name in self.before:
            self._dump("Before", step, op)
        wanted = step.name in self.after and not self.only_failures
        old = print_op(op) if wanted and self.only_changes else None
        yield
        if wanted and (old is None or old != print_op(op)):
            self._dump("After", step, op)

    def failed(self, step: Step, op: Op) -> None:
        """Dumps what a failed pass has left. If that is invalid, only the generic form can."""
        if self.only_failures:
            try:
                verify(op)
            except LocatedError:
                self = self._replace(style=self.style._replace(generic=True))
            self._dump("After", step._replace(title=f"{step.title} Failed"), op)

    def _dump(self, when: str, step: Step, op: Op) -> None:
        header = f"// -----// IR Dump {when} {step.title} ({step.name}) //----- //"
        print(header, print_op(op, self.style), "", sep="\n", file=sys.stderr)


class Differs(LocatedError):
    """A pass has changed what the program does."""


class Judge:
    """Compares a module before and after each step."""

    def __init__(self) -> None:
        self._reference: Op | None = None
        """The last version that could be tried. A later one may, say, depend on an address."""
        self.comparisons = self.calls = 0

    @contextmanager
    def around(self, step: Step, op: Op) -> Iterator[None]:
        from minimlir.comparison import compare_modules  # It needs NumPy.

        module = [op, *op.ancestors()][-1]
        before, text = module.clone(), print_op(op)
        yield
        if print_op(op) == text:
            return
        verify(op)  # The interpreter trusts its input.
        only = op.props["sym_name"] if getattr(op, "is_public", False) else None
        found = compare_modules(before, module, only=only, child=_child())
        if self._reference and not found.differs and not all(found.calls.values()):
            older = compare_modules(self._reference, module, only=only, child=_child())
            if older.differs or any(older.calls.get(f) for f, n in found.calls.items() if not n):
                before, found = self._reference, older
        self._reference = before
        self.comparisons, self.calls = self.comparisons + 1, self.calls + sum(found.calls.values())
        if found.differs:
            message = f"the pass '{step.name}' changes what the program does\n{found}"
            raise Differs(step.loc or op.loc, message)
        print(indent(str(found), f"{step.name}: "), file=sys.stderr)


def status_of(judges: Collection[Judge]) -> int:
    """The exit status of a run that found no difference. An unchanged program needs no call."""
    is_changed = any(judge.comparisons for judge in judges)
    return NOTHING_COMPARED * (is_changed and not any(judge.calls for judge in judges))


@cache
def _child() -> Child:
    """One process runs the machine code of all passes, so it compiles each version once."""
    from minimlir.comparison.child import Child

    atexit.register((child := Child()).close)
    return child


class Timer:
    def __init__(self) -> None:
        self._start = perf_counter()
        self._seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self._seconds[name] += perf_counter() - start

    def report(self) -> str:
        total = perf_counter() - self._start
        rows = {**self._seconds, "Rest": total - sum(self._seconds.values()), "Total": total}
        rule = f"==={'-' * 73}==="
        lines = [rule, f"{'':25}... Execution time report ...", rule]
        lines += [f"  Total Execution Time: {total:.4f} seconds", ""]
        lines += ["  ----Wall Time----  ----Name----"]
        lines += [f"{time:10.4f} ({time / total:6.1%})  {name}" for name, time in rows.items()]
        return "\n".join(lines)
