"""Applies steps to the IR, each with its legality check, and records them as a schedule."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, groupby
from typing import Any, NamedTuple, TypeGuard

from minimlir.dialects import memref, scf
from minimlir.ir import Block, Op
from minimlir.ir.interfaces import Loop
from minimlir.ir.location import Location
from minimlir.lowering.analysis.dependence import carried_by
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import all_loops, name_of, outermost
from minimlir.lowering.builders.loops import as_for_loops
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.loops.transforms.mapping import map_loops
from minimlir.rewrite import Rewriter

from .steps import CLEANUPS, TRANSFORMATIONS, Handle, Step

_PARALLEL = scf.Parallel | scf.Forall


class Schedule(NamedTuple):
    function: str
    nest: int | None
    """Which of the function's `schedulable_nests` the steps work on; None for the whole."""
    steps: list[Step]
    loc: Location

    def __str__(self) -> str:
        return "\n".join(map(str, self.steps))


def schedulable_nests(root: Op) -> list[Op]:
    """The outermost loops that are small enough to analyse."""
    return outermost(root, Op, lambda op: isinstance(op, scf.For) or _is_plain_parallel(op))


def _is_plain_parallel(op: Op) -> TypeGuard[scf.Parallel | scf.Forall]:
    return isinstance(op, _PARALLEL) and not op.results


@contextmanager
def scheduling(nest: Op, **options: Any) -> Iterator[Scheduler]:
    """A scheduler whose scope is a region around the nest, which steps may turn into several.

    In it, each parallel loop is an `scf.for`, which keeps its promise until a step changes it.
    """
    b = Rewriter().move_before(nest)
    scope = b.add(scf.ExecuteRegion(returns=nest.result_types))
    for old, new in zip(nest.results, scope.results, strict=True):
        old.replace_uses(new)
    b.move_to(scope.body.append(Block())).add(nest)
    b.add(scf.Yield(nest.results))
    parallel = [loop for op in nest.walk() if _is_plain_parallel(op) for loop in as_for_loops(op)]
    if parallel:
        CLEANUPS["hoist"](scope)  # Their bounds must stand outside the outer loops.
    for loop in all_loops(scope):
        loop.induction.name = name_of(loop)  # It keeps the name wherever it moves.
    try:
        yield Scheduler(scope, {loop for loop in parallel if carried_by(loop)}, **options)
    finally:
        b.replace(scope, b.move_before(scope).inline(scope.body.entry))


class Scheduler:
    """Applies steps inside `scope`. It adds each to `record`, and tells `remark` of it."""

    def __init__(
        self,
        scope: Op,
        parallel: Iterable[Op] = (),
        record: list[Step] | None = None,
        remark: Callable[[Op, str], None] | None = None,
    ) -> None:
        self.scope, self._record, self._remark = scope, record, remark
        self._parallel = {*parallel}
        """The loops that are independent by the program's promise, or by construction."""
        self.summary = NestSummary(self._parallel)
        self.is_tidy = True
        """Whether no transformation has come since the last clean-up."""
        self._ops: dict[Handle, Op] = {}
        self._handles: dict[Op, Handle] = {}

    def __getitem__(self, operand: Op | Handle) -> Op:
        """The op that a handle stands for."""
        if isinstance(operand, Op):
            return operand
        if operand not in self._ops:
            raise ValueError(f"no step has given the handle {operand}")
        return self._ops[operand]

    def of_kind(self, kind: str) -> list[Op]:
        return [op for op in self.scope.walk() if op.name == kind]

    def forget(self, changed: Iterable[Op] = ()) -> None:
        """Drops what was known of the nest, after a change to these ops or to others."""
        self._parallel.difference_update(changed)
        self.summary = NestSummary(self._parallel)

    def remark(self, op: Op, text: str) -> None:
        if self._remark:
            self._remark(op, text)

    def apply(self, steps: Sequence[Step]) -> None:
        """A step that is `Forbidden` changes nothing, and those after it are not applied."""
        for are_mappings, run in groupby(steps, lambda step: is_mapping(step.name)):
            for group in [[*run]] if are_mappings else ([step] for step in run):
                self._apply(group)

    def attempt(self, steps: Sequence[Step]) -> bool:
        """Apply the steps for as long as they are legal. Tells whether all were."""
        try:
            self.apply(steps)
        except Forbidden:
            return False
        return True

    def _apply(self, group: list[Step]) -> None:
        operands = [[self[each] for each in step.operands] for step in group]
        handles = self._with_handles(operands) if self._record is not None else {}
        remarks = [*map(_remark, group, operands)] if self._remark else []
        step = group[0]
        if is_mapping(step.name):
            self._map(group, operands)
        elif step.name in CLEANUPS:
            CLEANUPS[step.name](self.scope)
        else:
            made = TRANSFORMATIONS[step.name].function(*operands[0], **step.options)
            self._parallel.update(made if step.name in _GIVE_INDEPENDENT_LOOPS else ())
            for handle, op in zip(step.results, made or () if step.results else (), strict=False):
                self._ops[handle], handles[op] = op, handle
        self.forget(() if is_mapping(step.name) or step.name in _KEEP_INDEPENDENCE else operands[0])
        self.is_tidy = step.name in CLEANUPS
        if self._record is not None:
            self._handles = handles
            for each, ops in zip(group, operands, strict=True):
                self._record.append(each._replace(operands=[handles[op] for op in ops]))
        for op, text in filter(None, remarks):
            self.remark(op, text)

    def _map(self, group: list[Step], operands: list[list[Any]]) -> None:
        asked: dict[str, dict[Any, Any]] = defaultdict(dict)
        for step, ops in zip(group, operands, strict=True):
            asked[step.name][ops[0]] = TRANSFORMATIONS[step.name].function(*ops, **step.options)
        parallel = [*asked["parallelize"].values()]
        map_loops(
            asked["vectorize"], asked["interleave"], parallel, self.summary, asked["prefetch"]
        )

    def _with_handles(self, operands: list[list[Op]]) -> dict[Op, Handle]:
        """The handles so far, and new ones for these ops, by where they stand now."""
        handles = self._handles.copy()
        for op in chain(*operands):
            if op not in handles:
                name, taken = _name(op), {each.name for each in handles.values()}
                name = next(x for n in count() if (x := f"{name}.{n}" if n else name) not in taken)
                handles[op] = Handle(name, op.name, self.of_kind(op.name).index(op))
        return handles


_KEEP_INDEPENDENCE = ("normalize", "if_convert", "promote", "hoist_assertions")
_GIVE_INDEPENDENT_LOOPS = ("tile_time",)


def is_mapping(step: str) -> bool:
    return step in ("vectorize", "interleave", "prefetch", "parallelize")


def _name(op: Op) -> str:
    if isinstance(op, Loop):
        return name_of(op)
    buffer = (
        op.memref if isinstance(op, memref.Load | memref.Store) else next(iter(op.results), None)
    )
    return (buffer and buffer.name) or "a buffer"


def _remark(step: Step, operands: list[Op]) -> tuple[Op, str] | None:
    if step.name in CLEANUPS or not (text := TRANSFORMATIONS[step.name].remark):
        return None
    names = [*map(_name, operands)]
    options = {
        k: "x".join(map(str, v)) if isinstance(v, Sequence) else v for k, v in step.options.items()
    }
    text = text.format(*names, all=", ".join(names), **options)
    extras = [words for key, words in _EXTRAS.items() if step.options.get(key)]
    return operands[0], ", ".join([text, *extras])


_EXTRAS = {
    "stream": "streaming its stores when they are many",
    "slide": "shuffling neighbours out of one load",
}
