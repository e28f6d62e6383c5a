"""Runs a transform script: binds handles to payload ops, and keeps them true as those change."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from minimlir.dialects.transform.base import HANDLE, Query, Transform, op_name_of
from minimlir.dialects.transform.patterns import PREFIX
from minimlir.ir import Block, Extent, IntegerAttr, Invalid, LocatedError, Mixed, Op, Value, mixed
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count
from minimlir.ir.traits import ISOLATED
from minimlir.ir.types import INDEX
from minimlir.lowering.cleanup.tidy import function_of
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite import Patterns
from minimlir.rewrite.passes import PipelineError, Runner, Step

from .apply import Scheduler
from .overlap import Promises

Payload = list[Any]
"""The ops of a handle, or the attributes of a parameter."""
Rule = TypeVar("Rule", bound=Callable[..., Any])
MEANINGS: dict[type[Op], Callable[[Any, Interpreter], Sequence[Payload] | None]] = {}
PATTERN_SETS: dict[str, Patterns | Callable[[Any], Patterns]] = {}
_REORDERING = tuple(
    f"transform.structured.{name}"
    for name in ("tile", "fuse", "interchange", "promote", "vectorize")
)


class Declined(LocatedError):
    """A silenceable failure: the step does not apply, and `failures(suppress)` goes on."""

    def __init__(self, step: Op, reason: str) -> None:
        super().__init__(step.loc, f"'{step.name}' op {reason}")

    @classmethod
    def of(cls, step: Op, refusal: Forbidden) -> Declined:
        error = cls(step, f"cannot {refusal.action}: {refusal.reason}")
        error.note(refusal.loc, "this is the payload op")
        for note in refusal.diagnostic.notes:
            error.note(note.location, note.message)
        return error


def meaning(*kinds: type[Op]) -> Callable[[Rule], Rule]:
    """Registers `rule(op, interpreter)`, which gives the payload of each of the op's results."""

    def register(rule: Rule) -> Rule:
        MEANINGS.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def for_each_target(kind: type[Transform], takes: Any = Op) -> Callable[[Rule], Rule]:
    """Registers `rule(op, target, interpreter)`, for payload ops that are instances of `takes`.

    For each of the op's results, it gives an op, a list of ops or None.
    """

    def register(rule: Rule) -> Rule:
        def apply(op: Transform, run: Interpreter) -> list[Payload]:
            gathered: list[Payload] = [[] for _ in op.results]
            for turn, target in enumerate(run[op.target]):
                run.turn = turn
                if not run.exists(target):
                    continue  # It was inside an earlier target.
                if not isinstance(target, takes):
                    error = Declined(op, f"does not apply to '{target.name}'")
                    raise error.note(target.loc, "this is the target")
                given = rule(op, target, run) or ()
                if len(given) != len(gathered):
                    raise op.error(f"gives {count(len(given), 'handle')}, not {len(gathered)}")
                for payload, ops in zip(gathered, given, strict=True):
                    payload += [ops] if isinstance(ops, Op) else ops or ()
            return gathered

        MEANINGS[kind] = apply
        return rule

    return register


def pattern_sets(sets: Mapping[str, Patterns | Callable[[Any], Patterns]]) -> None:
    """Registers patterns, or a function of the op that gives them, by the end of the op's name."""
    PATTERN_SETS.update({PREFIX + name: given for name, given in sets.items()})


class Interpreter:
    def __init__(self, root: Op, runner: Runner, sequences: Callable[[Op, str], Op]) -> None:
        self.root, self.runner, self._sequences = root, runner, sequences
        self.turn = 0
        """Which of its targets the op in hand is being applied to."""
        self.scheduler: Scheduler | None = None
        """Of the nest that the steps in hand are for, inside `transform.minimlir.optimize`."""
        self.deferred: list[Any] | None = None
        """If it is a list, `transform.minimlir.optimize` is put there for the caller to run."""
        self.promises = Promises()
        self._payloads: dict[Value, Payload] = {}
        self._consumers: dict[Value, Op] = {}
        self._running: set[Op] = set()

    def exists(self, op: Op) -> bool:
        return op.chain is not None or op is self.root

    def __getitem__(self, handle: Value) -> Payload:
        return [x for x in self._payloads[handle] if not isinstance(x, Op) or self.exists(x)]

    def bind(self, handles: Sequence[Value], payloads: Iterable[Payload], step: Op) -> None:
        for handle, payload in zip(handles, payloads, strict=True):
            name, holds_ops = op_name_of(handle.type), HANDLE.accepts(handle.type)
            for item in payload:
                if isinstance(item, Op) != holds_ops or (name and item.name != name):
                    what = f"'{item.name}'" if isinstance(item, Op) else "parameter"
                    raise Declined(step, f"has the type {handle.type} for a {what}")
            self._payloads[handle] = payload
            self._consumers.pop(handle, None)

    def one(self, step: Op, handle: Value) -> Any:
        if len(payload := self[handle]) != 1:
            raise Declined(step, f"needs a handle to one op, but has one to {len(payload)}")
        return payload[0]

    def item(self, step: Op, handle: Value) -> Any:
        """What a handle has for the target in hand: it has one item for each, or one for all."""
        payload = self[handle]
        return payload[self.turn] if self.turn < len(payload) else self.one(step, handle)

    def sizes(self, step: Op, static: Sequence[Extent], dynamic: Sequence[Value]) -> list[Mixed]:
        """The sizes of a list such as `[4, %handle]`, for the target in hand."""
        sizes = mixed.join(static, dynamic)
        return [n if isinstance(n, int) else self.as_size(step, self.item(step, n)) for n in sizes]

    def as_size(self, step: Op, item: Any) -> Mixed:
        """The number that a parameter is, or the index that an op gives."""
        if isinstance(item, IntegerAttr):
            return item.value
        if isinstance(item, Op) and item.result_types == [INDEX]:
            return mixed.resolved(item.result)
        raise Declined(step, "needs an integer, or an op with one result of type index, as a size")

    def run(
        self, block: Block, arguments: Sequence[Payload], suppress: bool = False
    ) -> list[Payload]:
        """Applies the ops of a block, and gives what it yields."""
        assert block.parent
        if len(arguments) != len(block.arguments):
            raise block.parent.error(f"needs {count(len(arguments), 'argument')} in its body")
        self.bind(block.arguments, arguments, block.parent)
        for op in block.body:
            try:
                self._apply(op)
            except Declined:
                if not suppress:
                    raise
                self.bind(op.results, [[] for _ in op.results], op)
        self._require_valid(block.terminator)
        return [self[handle] for handle in block.terminator.operands]

    def call(self, op: Op, name: str, arguments: Sequence[Payload], **how: bool) -> list[Payload]:
        """Runs a named sequence."""
        if (callee := self._sequences(op, name)) in self._running:
            raise op.error(f"calls {spell_symbol(name)}, which is already running")
        self._running.add(callee)
        try:
            return self.run(callee.regions[0].entry, arguments, **how)
        finally:
            self._running.remove(callee)

    def _require_valid(self, op: Op) -> None:
        for handle in op.operands:
            if consumer := self._consumers.get(handle):
                error = op.error(f"uses the handle {handle.name}, which is no longer valid")
                raise error.note(consumer.loc, "its payload was consumed here")

    def _apply(self, op: Op) -> None:
        if type(op) not in MEANINGS:
            raise op.error("cannot be a step of a script")
        self._require_valid(op)
        try:
            if isinstance(op, Transform) and not isinstance(op, Query):
                payloads = self._change(op)
            else:
                payloads = MEANINGS[type(op)](op, self)
        except Forbidden as refusal:
            raise Declined.of(op, refusal) from None
        except (Invalid, PipelineError) as fault:
            raise op.error(f"fails: {fault}") from None
        self.bind(op.results, payloads or (), op)

    def _change(self, op: Transform) -> Sequence[Payload] | None:
        targets = self[op.target]
        gone = {inner for target in targets for inner in target.walk()} if op.consumes else ()
        invalid = [h for h, payload in self._payloads.items() if any(x in gone for x in payload)]
        for target in targets if op.name.startswith(_REORDERING) else ():
            self.promises.make_for(target)
        with self.watching(op), self._tracking(targets):
            payloads = MEANINGS[type(op)](op, self)
        if self.scheduler:
            self.scheduler.forget(gone)
        for handle in (*invalid, op.target) if op.consumes else ():
            self._consumers.setdefault(handle, op)
        return payloads

    def watching(self, op: Op) -> AbstractContextManager[object]:
        """The context in which a step changes the payload, so that tools see it as a pass."""
        rule: Any = MEANINGS[type(op)]
        return self.runner.watch(Step(op.name, rule, {}, op.name, op.loc), self.root)

    @contextmanager
    def _tracking(self, targets: Sequence[Op]) -> Iterator[None]:
        """Moves handles from erased ops to the new ops that have their names and locations."""
        scopes = {op if op.traits & ISOLATED else function_of(op) for op in targets}
        if self.scheduler:
            scopes = {self.scheduler.scope}
        before = dict.fromkeys(op for scope in scopes for op in scope.walk())
        yield
        new: dict[tuple[str, object], list[Op]] = {}
        for op in (op for scope in scopes for op in scope.walk() if op not in before):
            new.setdefault((op.name, op.loc), []).append(op)
        erased = (op for op in before if not self.exists(op))
        heirs = {op: found.pop(0) for op in erased if (found := new.get((op.name, op.loc)))}
        for handle, payload in self._payloads.items() if heirs else ():
            self._payloads[handle] = [heirs.get(each, each) for each in payload]
