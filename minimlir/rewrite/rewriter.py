"""A builder that also replaces and erases, and tells its driver what it has touched."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from minimlir.ir import CHANGED, Block, Builder, Invalid, Op, Value
from minimlir.ir.builder import AnyOp
from minimlir.ir.core import checked_values
from minimlir.ir.diagnostics import count

from .patterns import Patterns, Replacement


class Rewriter(Builder):
    def touched(self, op: Op) -> None:
        """Say that an op is new or has changed, so that a driver looks at it again."""

    def released(self, values: Sequence[Value]) -> None:
        """Say that each of these values has lost a use."""

    def add(self, op: AnyOp) -> AnyOp:
        self.touched(super().add(op))
        return op

    def replace_uses(
        self, old: Value, new: Value, where: Callable[[Op], bool] | None = None
    ) -> None:
        users = [*filter(where, old.users)]
        old.replace_uses(new, where)
        for user in reversed(users):
            self.touched(user)

    def substitute(self, ops: Sequence[Op], old: Value, new: Value) -> None:
        """Replace a value in these ops only. Its other users cost nothing, however many."""
        for op in ops:
            if op in old.users:
                op.set_operands([new if each is old else each for each in op.operands])
                self.touched(op)

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        if len(values) != len(op.results):
            given = count(len(values), "value")
            raise op.error(f"has {count(len(op.results), 'result')}, but is replaced by {given}")
        for old, new in zip(op.results, values, strict=True):
            new.name = new.name or old.name
            self.replace_uses(old, new)
        self.erase(op)

    def erase(self, op: Op) -> None:
        if self.before is op:
            self.before = op.next
        used = [value for inner in op.walk() for value in inner.operands]
        op.erase()
        self.released(used)

    def inline(self, block: Block, arguments: Sequence[Value] = ()) -> list[Value]:
        """Move a block's ops to the insertion point. Its terminator goes, and gives the result."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            self.replace_uses(argument, value)
        yielded = block.terminator.operands
        block.terminator.erase()
        self.released(yielded)
        for op in block:
            self.add(op)
        return yielded

    def apply(self, op: Op, patterns: Patterns) -> bool:
        """Rewrite `op` by the first pattern that takes it, if any does."""
        for pattern in patterns[type(op)]:
            if (replacement := pattern(op, self.move_before(op))) is not None:
                self.commit(op, replacement)
                return True
        return False

    def apply_once(
        self, root: Op, patterns: Patterns, where: Callable[[Op], bool] = lambda op: True
    ) -> bool:
        """One walk, with no folding and no look at the new ops. Tells whether any op changed."""
        changed = False
        for op in root.walk():
            try:
                if op.chain and where(op):
                    changed |= self.apply(op, patterns)
            except Invalid as fault:
                raise op.error(str(fault)) from None
        return changed

    def commit(self, op: Op, replacement: Replacement) -> None:
        """Carry out what a pattern returned for `op`."""
        if replacement is CHANGED:
            if op.chain is not None:
                self.touched(op)
        elif isinstance(replacement, Op):
            added = replacement if replacement.chain else self.add(replacement)
            self.replace(op, added.results)
        elif isinstance(replacement, Value):
            self.replace(op, [replacement])
        elif replacement:
            self.replace(op, checked_values("what a pattern returns", replacement))
        elif replacement is not None:
            self.erase(op)
