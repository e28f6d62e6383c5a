"""Builds loops and conditionals. A callback adds a region's ops, and returns what it yields."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from minimlir.ir import Block, Builder, Region, Value
from minimlir.ir.verifier import types_of

from .conditionals import If
from .loops import Condition, For, While
from .yields import Yield

Body = Callable[..., Sequence[Value] | None]


def _fill(b: Builder, region: Region, like: Sequence[Value], body: Body) -> Sequence[Value]:
    block = region.append(Block(types_of(like)))
    with b.at(block):
        return b.add(Yield(body(*block.arguments) or ())).values


def build_for(
    b: Builder, lower: Value, upper: Value, step: Value, inits: Sequence[Value], body: Body
) -> For:
    """`body(induction, *carried)` returns the next carried values."""
    loop = b.add(For(lower, upper, step, inits))
    _fill(b, loop.body, [lower, *inits], body)
    return loop


def build_if(b: Builder, condition: Value, then: Body, otherwise: Body | None = None) -> If:
    """The results have the types of what `then()` returns."""
    op = b.add(If(condition))
    yielded = _fill(b, op.then, (), then)
    op.results = [Value(value.type, op, index) for index, value in enumerate(yielded)]
    if otherwise:
        _fill(b, op.otherwise, (), otherwise)
    return op


def build_while(
    b: Builder, inits: Sequence[Value], test: Callable[..., Value], body: Body
) -> While:
    """While `test(*carried)` holds, `body(*carried)` returns the next carried values."""
    loop = b.add(While(inits, returns=types_of(inits)))
    with b.at(loop.before.append(Block(types_of(inits)))):
        b.add(Condition(test(*loop.carried), loop.carried))
    _fill(b, loop.after, inits, body)
    return loop
