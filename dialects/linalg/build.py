"""Builds linalg ops with their bodies, on memrefs or on tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import AffineMap, Builder, Invalid, Value
from minimlir.ir.builder import Body
from minimlir.ir.core import checked_values
from minimlir.ir.types import TensorType

from .elementwise import Fill
from .generic import Generic
from .named import Named
from .structured import PARALLEL, Structured, Yield, scalar_of, shape_of


def _fill_body(b: Builder, op: Structured, body: Body) -> None:
    b.build_block(b.add(op).body, [scalar_of(value.type) for value in op.operands], body, Yield)


def build_generic(
    b: Builder,
    ins: Sequence[Value],
    outs: Sequence[Value],
    body: Body,
    maps: Sequence[AffineMap] = (),
    iterators: Sequence[str] = (),
) -> Generic:
    """`body(*elements)` returns an element for each of `outs`.

    Unless they are given, the loops are parallel and the maps are the identity.
    """
    ins, outs = checked_values("`ins`", ins), checked_values("`outs`", outs)
    maps = Generic.declaration.props["indexing_maps"].hold(maps)
    if not maps and not outs:
        raise Invalid("a linalg.generic needs `outs`, which give the shape of its loops")
    rank = maps[0].dims if maps else len(shape_of(outs[0].type))
    maps = maps or [AffineMap.selecting(rank, range(len(shape_of(v.type)))) for v in (*ins, *outs)]
    types = [value.type for value in outs if isinstance(value.type, TensorType)]
    loops: Any = iterators or [PARALLEL] * rank
    op = Generic(ins, outs, tuple(maps), loops, returns=types)
    _fill_body(b, op, body)
    return op


def build_fill(b: Builder, value: Value, out: Value) -> Structured:
    return build_named(b, Fill, [value], out)


def build_named(b: Builder, kind: Any, ins: list[Value], out: Value, **props: Any) -> Structured:
    """Builds an op whose body its name implies: a `Named` one, a transpose or a broadcast."""
    operands = (ins, [out]) if issubclass(kind, Named) else ([*ins, out],)
    op: Structured = kind(*operands, **props, returns=[out.type] * isinstance(out.type, TensorType))
    _fill_body(b, op, lambda *x: op.compute(b, op.props, *x) if isinstance(op, Named) else x[0])
    return op
