"""Compares one call of two functions in the interpreter."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from minimlir.dialects import bufferization, cf, memref
from minimlir.interpreter import AssertionFailed, Stop, TooLong, Undefined, Unspecified, Unsupported
from minimlir.interpreter.memory import Buffer, MemRef
from minimlir.interpreter.values import Poison
from minimlir.ir import Op
from minimlir.ir.traits import NO_EFFECTS
from minimlir.ir.types import AnyMemRefType

from .arguments import Generator
from .differences import STOP, argument_names, differences, spell_cell
from .races import PARALLEL_LOOPS, UNORDERED
from .subject import Subject
from .trial import Trial

SHORT_CALL = 20_000
_METADATA_QUERIES = memref.ExtractStridedMetadata, memref.ExtractAlignedPointerAsIndex, memref.Dim


class Interpreted:
    def __init__(self, before: Subject, after: Subject) -> None:
        self.before, self.after, self.reference_ops = before, after, {*before.ops}
        self.steps = 0
        """Of all calls so far."""
        self.globals: dict[str, Buffer] = {}
        """The external globals that the last call used."""

    def _trial(
        self,
        subject: Subject,
        generator: Generator,
        limit: int,
        backwards: bool = False,
        unordered: Collection[Op] = (),
    ) -> Trial:
        trial = Trial(subject.function, generator, limit)
        trial.is_reference, trial.runs_backwards = subject is self.before, backwards
        trial.detects_races = backwards if trial.is_reference else subject.is_parallel
        trial.unordered = unordered
        trial.attempt([self.before.function, self.after.function])
        self.steps += trial.steps
        self.globals |= trial.generator.globals
        return trial

    def judge(self, generator: Generator, limit: int) -> str | Stop | int:
        """A difference, or the reason to skip the call, or else how many steps it took."""
        self.globals = {}
        before = self._trial(self.before, generator, limit)
        if before.stop and not before.is_defined:
            return before.stop
        limit = 20 * before.steps + 5 * SHORT_CALL  # Vectors and expanded ops take many steps.
        after = self._trial(self.after, generator, limit)
        if isinstance(after.stop, TooLong | Unsupported):
            return after.stop
        if after.stop and _is_due_to_an_invalid_view(after, before):
            return after.stop

        @cache
        def reordered() -> Trial:
            return self._trial(self.before, generator, limit, backwards=True)

        def deterministic(found: dict[str, str]) -> str | None:
            """The first difference that the order of the first program's loops does not explain."""
            varying = differences(before, reordered()) if found else {}
            if STOP in varying or (STOP in found and varying):
                return None
            return next((text for key, text in found.items() if key not in varying), None)

        if found := differences(before, after):
            first = next(iter(found.values()))
            difference = deterministic(found) if self.before.is_parallel else first
            cause = "depends on the order of a parallel loop's iterations"
            return difference or Unspecified(cause).at(self.before.function)
        if not self.after.is_parallel:
            return before.steps
        # If the order did not matter before, it must not now.
        backwards = self._trial(self.after, generator, limit, True, after.detector.contended)
        found = {} if _is_inconclusive(backwards.stop) else differences(before, backwards)
        if difference := deterministic(found):
            return f"with parallel loops run backwards, {difference}"
        for (loop, buffer), (op, cell) in after.detector.races.items():
            position = _position(buffer, after)
            if isinstance(loop, PARALLEL_LOOPS) and not _had_race(before, reordered(), position):
                return _spell_race(after, buffer, op, cell)
        return before.steps


def _is_inconclusive(stop: Stop | None) -> bool:
    is_unordered = isinstance(stop, Undefined) and UNORDERED.cause in stop.cause
    return is_unordered or isinstance(stop, TooLong | Unsupported)


def _position(buffer: Buffer, trial: Trial) -> int | None:
    """The first argument that views the buffer, if any does."""
    pairs = enumerate(trial.arguments)
    return next(
        (n for n, each in pairs if isinstance(each, MemRef) and each.buffer is buffer), None
    )


def _had_race(before: Trial, reordered: Trial, position: int | None) -> bool:
    """Whether the first program races on that argument. A pass may move temporaries anywhere."""
    positions = {_position(buffer, reordered) for _, buffer in reordered.detector.races}
    if positions and (position is None or positions & {position, None}):
        return True
    # On tensors, a race shows only in the results.
    return any(key == STOP or key.startswith("result") for key in differences(before, reordered))


def _spell_race(trial: Trial, buffer: Buffer, op: Op, cell: int) -> str:
    n, where = _position(buffer, trial), f"cell {cell} of a buffer"
    if n is not None:
        where = spell_cell(argument_names(trial.function)[n], trial.arguments[n], cell)
    error = op.error(f"writes {where}, as another iteration of a parallel loop does")
    return f"it now has a data race:\n{error}"


def _reads_a_shape(op: Op) -> bool:
    """Whether it loads a size that a reshape takes, as the checks of that reshape do."""
    return isinstance(op, memref.Load) and any(
        isinstance(user, memref.Reshape) and user.shape is op.memref for user in op.memref.users
    )


def _is_due_to_an_invalid_view(after: Trial, before: Trial) -> bool:
    """Whether the second program only checks, measures or returns a copy of the first's."""
    op = after.stop.op if after.stop else None
    if not op or not before.invalid_views:
        return False
    if isinstance(after.stop, AssertionFailed):  # The checks of a view come just before it.
        while op and (isinstance(op, cf.Assert) or op.traits & NO_EFFECTS or _reads_a_shape(op)):
            if op.name in before.invalid_views:
                return True
            op = op.next
        return False
    if isinstance(op, _METADATA_QUERIES):
        return isinstance(after.values.get(op.operands[0]), Poison)
    pairs = zip(before.results, before.function.function_type.results, strict=False)
    is_returned = any(isinstance(x, Poison) and isinstance(t, AnyMemRefType) for x, t in pairs)
    return is_returned and isinstance(op, bufferization.Clone | memref.Copy)
