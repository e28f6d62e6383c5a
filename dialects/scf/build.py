"""Builds loops and conditionals. A callback adds a region's ops, and returns what it yields."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from minimlir.ir import Block, Builder, Value
from minimlir.ir.builder import Body
from minimlir.ir.verifier import types_of

from .conditionals import If
from .loops import Condition, For, While
from .yields import Yield


def build_for(
    b: Builder, lower: Value, upper: Value, step: Value, inits: Sequence[Value], body: Body
) -> For:
    """`body(induction, *carried)` returns the next carried values."""
    loop = b.add(For(lower, upper, step, inits))
    b.build_block(loop.body, types_of([lower, *inits]), body, Yield)
    return loop


def build_if(b: Builder, condition: Value, then: Body, otherwise: Body | None = None) -> If:
    """The results have the types of what `then()` returns."""
    op = b.add(If(condition))
    yielded = b.build_block(op.then, (), then, Yield).operands
    op.results = [Value(value.type, op, index) for index, value in enumerate(yielded)]
    if otherwise:
        b.build_block(op.otherwise, (), otherwise, Yield)
    return op


def build_while(
    b: Builder, inits: Sequence[Value], test: Callable[..., Value], body: Body
) -> While:
    """While `test(*carried)` holds, `body(*carried)` returns the next carried values."""
    loop = b.add(While(inits, returns=types_of(inits)))
    with b.at(loop.before.append(Block(types_of(inits)))):
        b.add(Condition(test(*loop.carried), loop.carried))
    b.build_block(loop.after, types_of(inits), body, Yield)
    return loop
