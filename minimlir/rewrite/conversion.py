"""Conversion: one walk, one rule an op, and no rollback.

A rule adds new ops before its op and returns the lowered results. It declines, having added
nothing, by returning None. The old ops stay in place until the walk ends, and a map leads from
their values to the lowered ones. So a cast is made only where a converted op meets one that is
not, and a full conversion makes none.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from minimlir.ir import Block, Builder, Invalid, Op, Region, Type, Value
from minimlir.ir.builder import AnyOp
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.registry import find_op
from minimlir.ir.traits import ISOLATED, TERMINATOR, UNREGISTERED

from .patterns import Patterns
from .regions import erase_built_in_vain

Parts = TypeVar("Parts")
_CAST = "builtin.unrealized_conversion_cast"


class Conversion(Builder, Generic[Parts]):
    """A subclass says what types become. It may hold a lowered value in `Parts`, outside the IR."""

    def __init__(self, patterns: Patterns) -> None:
        super().__init__()
        self.patterns = patterns
        self.scope = self.block
        """The first block, as the walk found it, of the function that is being converted."""
        self._lowered: dict[Value, Value | Parts] = {}
        self._replaced: list[tuple[Value, Op, Block]] = []
        """Each old value, an op before which its lowered form is complete, and its scope."""
        self._converted: list[Op] = []
        self._added: list[Op] = []
        self._unused_before: set[Op | Block] = set()

    def convert_type(self, type: Type) -> Type | None:
        """None if the type has no lowered form, in which case ops that use it are left alone."""
        raise NotImplementedError

    def unpack(self, value: Value, old: Type) -> Value | Parts:
        """How to hold `value`, which is the lowered form of a value of type `old`."""
        raise NotImplementedError

    def pack(self, parts: Parts) -> Value:
        raise NotImplementedError

    def add(self, op: AnyOp) -> AnyOp:
        op.loc = self.loc
        self.block.insert(op, self.before)
        self._added.append(op)
        return op

    def type(self, old: Type) -> Any:
        """`convert_type`, for a type that is known to have a lowered form."""
        new = self.convert_type(old)
        assert new is not None
        return new

    def lowered(self, old: Value) -> Value | Parts:
        found = self._lowered.get(old)
        if found is None:
            found = self._lowered[old] = self._bridge(old)
        return found

    def __getitem__(self, old: Value) -> Value:
        """The lowered form of a value, as one value."""
        found = self.lowered(old)
        if isinstance(found, Value):
            return found
        with self.located(old.op.loc if old.op else self.loc):  # Packing is part of making it.
            return self.pack(found)

    def values(self, olds: Sequence[Value]) -> list[Value]:
        return [self[old] for old in olds]

    def replace(self, old: Value, new: Value | Parts) -> None:
        """Record the lowered form of a result or an argument, just built."""
        assert self.before is not None
        if isinstance(new, Value):
            new.name = new.name or old.name
        self._lowered[old] = self.unpack(new, old.type) if isinstance(new, Value) else new
        self._replaced.append((old, self.before, self.scope))

    @contextmanager
    def inside(self, entry: Block) -> Iterator[None]:
        """Build at the start of another function for a while."""
        outer, self.scope = self.scope, entry
        with self.at(entry, entry.first):
            yield
        self.scope = outer

    @property
    def can_branch(self) -> bool:
        return self.block.chain is not None and self.block.region.takes_branches

    def split(self) -> Block:
        """End the block here, leaving the builder at its open end. Gives the block of the rest.

        It is the ops behind the builder that move, so that many splits take linear time.
        """
        rest = self.block
        head = rest.region.insert(Block(), rest)
        head.set_arguments(rest.arguments)
        head.argument_locs, rest.argument_locs, rest.arguments = rest.argument_locs, {}, []
        for branch in [*rest.users]:
            branch.set_successors(head if each is rest else each for each in branch.successors)
        while rest.first is not None and rest.first is not self.before:
            head.append(rest.first)
        self.move_to(head)
        return rest

    def run(self, root: Op, spared: Container[Op] = ()) -> None:
        for op, self.scope in _definitions_first(root):
            if op.chain is not None and (rules := self.patterns[type(op)]) and op not in spared:
                self._convert(op, rules[0])
        self._finish()

    def _convert(self, op: Op, rule: Any) -> None:
        for value in op.operands + op.results:
            if self.convert_type(value.type) is None:
                return
        try:
            new = rule(op, self.move_before(op))
        except Invalid as fault:
            raise op.error(f"cannot be lowered: {fault}") from None
        if new is None:
            return
        if isinstance(new, Op):
            new = (new if new.chain else self.add(new)).results
            new = new[0] if len(new) == 1 else new
        if isinstance(new, Value) and not op.result.users:
            self._unused_before.add(new.owner)
        self.move_before(op)
        for old, lowered in zip(op.results, new if type(new) is list else [new], strict=True):
            self.replace(old, lowered)
        self._converted.append(op)

    def _bridge(self, old: Value) -> Value | Parts:
        """The lowered form of a value whose definition has not been converted."""
        type, maker = self.type(old.type), old.op
        if type is old.type:
            return old
        with self.at(old.block, maker.next if maker else old.block.first):
            is_cast = maker and maker.name == _CAST and len(maker.results) == 1
            if maker and is_cast and [value.type for value in maker.operands] == [type]:
                self._added.append(maker)  # It may now be unused.
                return self.unpack(maker.operands[0], old.type)
            return self.unpack(self._cast(old, type), old.type)

    def _cast(self, value: Value, type: Type) -> Value:
        cast: Any = find_op(_CAST)
        return value if value.type is type else self.emit(cast([value], returns=type))

    def _finish(self) -> None:
        for op in self._converted:
            op.set_operands(())
        for old, anchor, scope in self._replaced:
            if old.users:
                self.scope = scope
                # An old terminator still stands after the one that replaces it.
                ahead = anchor.prev
                self.move_before(ahead if ahead and ahead.traits & TERMINATOR else anchor)
                old.replace_uses(self._cast(self[old], old.type))
        for op in self._converted:
            op.erase()
        # What the input did not use either stays, to be seen.
        erase_built_in_vain(op for op in self._added if op not in self._unused_before)


def _definitions_first(root: Op) -> list[tuple[Op, Block]]:
    """The ops inside `root`, each after those that dominate it and with its function's entry."""
    found = []
    pending: list[tuple[Op, Block]] = [(root, Block())]
    while pending:
        op, scope = item = pending.pop()
        found.append(item)
        for region in reversed(op.regions):
            if not region.is_empty:
                is_scope = op is root or op.traits & (ISOLATED | UNREGISTERED)
                entry = region.entry if is_scope else scope
                pending += reversed([(o, entry) for block in _blocks(region) for o in block])
    return found[1:]


def _blocks(region: Region) -> dict[Block, None]:
    """Those that cannot be reached come last."""
    return dict.fromkeys([*reverse_postorder(region), *region])
