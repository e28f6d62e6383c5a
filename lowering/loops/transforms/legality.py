"""How a transformation declines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from minimlir.dialects import affine, scf
from minimlir.dialects.affine.scope import is_dim
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Builder, LocatedError, Op, Value
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.dependence import Dependences, Reschedule
from minimlir.lowering.analysis.domains import Bounds, bounds_of
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.loops import AnyLoop
from minimlir.rewrite import Rewriter
from minimlir.rewrite.passes import PipelineError


class Forbidden(LocatedError):
    """A loop transformation would not be safe. Its `reason` names what is in the way."""

    def __init__(self, loop: Op, action: str, reason: str) -> None:
        super().__init__(loop.loc, f"cannot {action}: {reason}")
        self.loc, self.action, self.reason = loop.loc, action, reason


def require_bounds(loop: Op, action: str) -> Bounds:
    if not isinstance(loop, Op):
        raise TypeError(f"expected an scf.for or an affine.for, got {type(loop).__name__}")
    if not loop.chain:
        raise ValueError(f"cannot {action} a loop that has been erased or replaced")
    if not (bounds := bounds_of(loop)):
        raise Forbidden(
            loop, action, f"this '{loop.name}' does not count an index by a constant step"
        )
    return bounds


def require_scf_for(loop: Op, action: str) -> None:
    require_bounds(loop, action)
    if not isinstance(loop, scf.For):
        raise Forbidden(loop, action, "it is no 'scf.for', so run --lower-affine first")


def with_one_start(loop: Loop, action: str) -> Bounds:
    """Its bounds, with the greatest of the lower ones as a single form."""
    bounds = require_bounds(loop, action)
    if len(bounds.lowers) == 1:
        return bounds
    if isinstance(loop, scf.For):
        return bounds._replace(lowers=[Linear.of(loop.lower)])
    raise Forbidden(loop, action, "it starts at the greatest of several bounds")


@contextmanager
def on_a_copy(loop: AnyLoop) -> Iterator[AnyLoop]:
    """Change a copy of the loop, which takes its place unless some step is `Forbidden`."""
    previous, copy = loop.prev, Builder().move_before(loop).add(loop.clone())
    stand_in = (
        Builder().move_before(loop).add(UnrealizedCast(copy.results, returns=loop.result_types))
    )
    try:
        yield copy
    except Forbidden:
        while loop.prev and loop.prev is not previous:
            loop.prev.erase()
        raise
    Rewriter().replace(loop, stand_in.operands)
    stand_in.erase()


@contextmanager
def or_remark() -> Iterator[None]:
    """For a pass, which goes on to the next loop."""
    try:
        yield
    except Forbidden as refusal:
        report(Diagnostic("remark", refusal.loc, f"cannot {refusal.action}: {refusal.reason}"))


def require_at_least(least: int, **options: float) -> None:
    for name, value in options.items():
        if value < least:
            raise PipelineError(f"'{name.replace('_', '-')}' must be at least {least}, not {value}")


def positive_integers(option: str, text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and int(word) for word in words):
        raise PipelineError(f"'{option}' must list positive integers, not '{text}'")
    return [*map(int, words)]


def require_integer(number: int, what: str) -> None:
    if not isinstance(number, int):
        raise TypeError(f"{what} must be an integer, not {type(number).__name__}")


def require_factor(loop: Op, action: str, number: int, what: str = "the factor") -> None:
    """The loop's step is to be multiplied by it."""
    if not isinstance(number, int) or number < 1:
        raise ValueError(f"{what} must be a positive integer, not {number!r}")
    if require_bounds(loop, action).step * number >= 1 << 63:
        raise Forbidden(loop, action, "its step would overflow")


def require_affine(loop: Loop, action: str, values: Iterable[Value]) -> None:
    if isinstance(loop, affine.For) and not all(map(is_dim, values)):
        raise Forbidden(loop, action, "a bound would not be affine")


def require_order_kept(
    ops: Iterable[Op], action: str, reschedule: Reschedule, aligned: Sequence[Loop] = ()
) -> None:
    dependences = Dependences(*ops)
    if broken := dependences.broken_by(reschedule, aligned):
        error = Forbidden(dependences.ops[0], action, str(broken))
        for access, which in zip(broken, ("earlier", "later"), strict=True):
            error.note(access.op.loc, f"this is the {which} access")
        raise error
