"""Adds ops at a point in a block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from .arguments import refusal
from .attributes import POISON, ArrayAttr, IntegerAttr, number_as
from .core import Block, Region, Value
from .declaration import CHANGED, Folded, Op
from .dense import DenseAttr
from .interned import Attribute, Type
from .location import UNKNOWN, Location
from .types import INDEX, ShapedType, element_type

AnyOp = TypeVar("AnyOp", bound=Op)
Body = Callable[..., Op | Value | Sequence[Value] | None]


def number_attr(number: float, type: Type) -> Attribute:
    """`number` as a scalar of `type`, or as a splat if that is a vector or a tensor."""
    scalar = number_as(number, element_type(type))
    return DenseAttr.of_scalars(type, [scalar]) if isinstance(type, ShapedType) else scalar


class Builder:
    """New ops go before the op `before`, or last in `block`, and take the location `loc`."""

    def __init__(self, block: Block | None = None, loc: Location = UNKNOWN) -> None:
        self.block: Block
        self.before: Op | None
        self.move_to(Block() if block is None else block)
        self.loc = loc

    def move_before(self, op: Op) -> Self:
        self.block, self.before, self.loc = op.chain, op, op.loc
        return self

    def move_after(self, op: Op) -> Self:
        self.block, self.before, self.loc = op.block, op.next, op.loc
        return self

    def move_to(self, block: Block, before: Op | None = None) -> Self:
        if not isinstance(block, Block):
            raise refusal("a builder's place", "a Block, such as op.body.entry", block)
        self.block, self.before = block, before
        return self

    @contextmanager
    def at(self, block: Block, before: Op | None = None) -> Iterator[None]:
        """Build somewhere else for a while."""
        saved = self.block, self.before, self.loc
        self.move_to(block, before)
        yield
        self.block, self.before, self.loc = saved

    @contextmanager
    def located(self, loc: Location) -> Iterator[None]:
        """Give new ops another location for a while."""
        saved, self.loc = self.loc, loc
        yield
        self.loc = saved

    def add(self, op: AnyOp) -> AnyOp:
        if not isinstance(op, Op):
            raise refusal("what a builder adds", "an op", op)
        if self.block is None:
            raise op.error("cannot be added beside an op that is in no block")
        if op.loc is UNKNOWN:
            op.loc = self.loc
        self.block.insert(op, self.before)
        return op

    def build_block(self, region: Region, types: Iterable[Type], body: Body, end: Any) -> Op:
        """Add a block, which `body(*arguments)` fills. Gives its terminator, of the class `end`,
        which takes the values that `body` returns. An op stands for its results."""
        block = region.append(Block(types))
        with self.at(block):
            values = body(*block.arguments)
            if isinstance(values, Op):
                values = (values if values.chain else self.add(values)).results
            if isinstance(block.last, end):
                return block.terminator
            last: Op = end([values] if isinstance(values, Value) else values or ())
            return self.add(last)

    def emit(self, op: Op) -> Value:
        """Add an op and give its one result."""
        if not self.add(op).results:
            raise op.error("has no result for `emit` to give; use `add`")
        return op.results[0]

    def fold(self, op: Op) -> Value:
        """Like `emit`, but if the op folds, give what it folds to instead."""
        self.add(op)
        while (folded := op.fold()) is CHANGED:
            pass
        if folded is None:
            return op.result
        (value,) = self.materialize(op, folded)
        op.erase()
        return value

    def materialize(self, op: Op, folded: Folded) -> list[Value]:
        """The values for what `op` folded to, adding constants as needed."""
        assert folded is not None and folded is not CHANGED
        items = [folded] if isinstance(folded, Value | Attribute) else folded
        return [
            item if isinstance(item, Value) else self.emit(_constant_op(op, item, result.type))
            for item, result in zip(items, op.results, strict=True)
        ]

    def constant(self, value: float | Attribute, type: Type = INDEX) -> Value:
        attribute = value if isinstance(value, Attribute) else number_attr(value, type)
        return self.emit(Op.named("arith.constant")(attribute))

    def index(self, item: int | Value) -> Value:
        """The value itself, or an index constant."""
        return self.constant(item) if isinstance(item, int) else item


def _constant_op(folding: Op, attribute: Attribute, type: Type) -> Op:
    value: object = attribute
    if attribute is POISON:
        name = "ub.poison"
    elif isinstance(attribute, ArrayAttr):
        name = "complex.constant"
    elif folding.name.startswith("index.") and isinstance(attribute, IntegerAttr):
        name = "index.constant" if type is INDEX else "index.bool.constant"
        value = attribute.value if type is INDEX else bool(attribute.value)
    else:
        name = "llvm.mlir.constant" if folding.name.startswith("llvm.") else "arith.constant"
    op: Op = Op.named(name)(value, returns=type)
    return op
