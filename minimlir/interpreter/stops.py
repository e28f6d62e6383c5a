"""The reasons why a run may end without a result."""

from __future__ import annotations

from typing import Self

from minimlir.ir import Error, LocatedError, Op


class Stop(Error):
    """A rule raises it with the cause. The machine adds the op, and the calls that led there."""

    def __init__(self, cause: str, origin: tuple[Op, str] | None = None) -> None:
        super().__init__(cause)
        self.op: Op | None = None
        self.notes = [origin] if origin else []

    def at(self, op: Op) -> Self:
        """Blame `op`, unless another has been blamed."""
        self.op = self.op or op
        return self

    def located(self) -> LocatedError:
        assert self.op
        error = self.op.error(self.args[0])
        for op, text in self.notes[:10]:
            error.note(op.loc, text)
        return error


class Undefined(Stop):
    """The program has undefined behaviour."""

    def __init__(self, cause: str, origin: tuple[Op, str] | None = None) -> None:
        super().__init__(f"has undefined behaviour: {cause}", origin)
        self.cause = cause


class AssertionFailed(Stop):
    pass


class Unspecified(Stop):
    """The outcome is nondeterministic, so this run cannot be the reference for another."""


class Unsupported(Stop):
    def __init__(self, what: str = "") -> None:
        super().__init__(f"is not supported by the interpreter{what and ' for '}{what}")


class TooLong(Stop):
    pass


def require(condition: object, cause: str, *values: object) -> None:
    if not condition:
        raise Undefined(cause.format(*values))
