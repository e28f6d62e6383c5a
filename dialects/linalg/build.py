"""Builds linalg ops with their bodies, on memrefs or on tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from minimlir.ir import AffineMap, Block, Builder, Value
from minimlir.ir.types import TensorType

from .elementwise import Fill
from .generic import Generic
from .structured import PARALLEL, Segmented, Yield, scalar_of, shape_of


def _fill_body(b: Builder, op: Segmented, body: Callable[..., Sequence[Value]]) -> None:
    block = b.add(op).body.append(Block(scalar_of(value.type) for value in op.operands))
    with b.at(block):
        b.add(Yield(body(*block.arguments)))


def build_generic(
    b: Builder,
    ins: Sequence[Value],
    outs: Sequence[Value],
    body: Callable[..., Sequence[Value]],
    maps: Sequence[AffineMap] = (),
    iterators: Sequence[str] = (),
) -> Generic:
    """`body(*elements)` returns an element for each of `outs`.

    Unless they are given, the loops are parallel and the maps are the identity.
    """
    rank = maps[0].dims if maps else len(shape_of(outs[0].type))
    maps = maps or [AffineMap.selecting(rank, range(len(shape_of(v.type)))) for v in (*ins, *outs)]
    types = [value.type for value in outs if isinstance(value.type, TensorType)]
    op = Generic(ins, outs, tuple(maps), tuple(iterators or [PARALLEL] * rank), returns=types)
    _fill_body(b, op, body)
    return op


def build_fill(b: Builder, value: Value, out: Value) -> Fill:
    op = Fill([value], [out], returns=[out.type] if isinstance(out.type, TensorType) else [])
    _fill_body(b, op, lambda element, _: [element])
    return op
