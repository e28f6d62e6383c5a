"""An assertion whose message shows run-time values. No program can spell it."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import cf
from minimlir.ir import INDEX, Builder, Op, Value, operands


class Guard(cf.Assert):
    """The message's `{0}`, `{1}` and `{2}` stand for `values`.

    Unlike an assertion, it may be tested before the stores that precede it.
    """

    name = "cf.guard"
    syntax = "$condition `,` $message `(` $values `)` attr-dict"
    values: Sequence[Value] = operands(INDEX, default=())


def as_assertions(root: Op, says_why: bool = True) -> None:
    """Make each guard a `cf.assert`, whose text has its place, and names in place of values."""
    for guard in root.find(Guard):
        values = [(v.name or "?") if v.as_int is None else v.as_int for v in guard.values]
        place = guard.loc.place
        where = f"{place.file}:{place.line}:{place.column}: " if place else ""
        cause = guard.message.format(*values) if says_why else "a runtime check failed"
        message = f"{where}error: {cause}"
        Builder().move_before(guard).add(cf.Assert(guard.condition, message))
        guard.erase()
