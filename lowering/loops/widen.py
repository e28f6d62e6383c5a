"""Runs neighbouring iterations of a loop as the lanes of vectors.

The body may hold loops and conditionals of its own, so long as every lane takes the same path.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from minimlir.dialects import arith, memref, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import I1, INDEX, Block, Builder, Layout, Op, Type, Value, VectorType
from minimlir.ir.effects import has_no_effects
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import ScalarType, bit_width

from .accesses import Access, accesses, varying_in
from .linear import dot
from .nests import counts_by_one

_LANE_TYPES = ("i8", "i16", "i32", "i64", "index", "f16", "f32", "f64")


def divergence(loop: For, varying: set[Value]) -> str:
    """Why iterations of the loop cannot go through its body in step; empty if they can."""
    if not counts_by_one(loop):
        return "it does not count by one"
    for op in loop.walk()[1:]:
        controls = op.operands[:3] if isinstance(op, For) else op.operands
        if op.regions and not isinstance(op, For | scf.If):
            return f"it holds a '{op.name}'"
        if op.regions and not varying.isdisjoint(controls):
            return f"its iterations take different paths through a '{op.name}'"
    return ""


def refusal(loop: For) -> str:
    """Why the body cannot be written with vectors, dependences aside; empty if it can."""
    varying = varying_in(loop)
    if reason := divergence(loop, varying):
        return reason
    for op in loop.walk()[1:]:
        if isinstance(op, memref.Load | memref.Store):
            type = op.memref.type
            if str(type.element) not in _LANE_TYPES or not type.strided or op.memref in varying:
                return f"vectors cannot be read from {type}"
        elif isinstance(op, For | scf.If | scf.Yield):
            continue
        elif varying.isdisjoint(op.operands):
            if not has_no_effects(op):
                return f"it holds a '{op.name}'"
        elif not op.traits & ELEMENTWISE or not op.is_speculatable():
            return f"its '{op.name}' has no safe vector form"
    if any(not isinstance(value.type, ScalarType) for value in varying):
        return "it computes with values that are not scalars"
    return ""


def lane_bits(loop: For) -> int:
    """The width of the widest element that the loop moves."""
    return max((bit_width(access.memref.type) for access in accesses(loop)), default=64)


def mask_below(start: Value, upper: Value, lanes: int, b: Builder) -> Value:
    return b.emit(
        vector.CreateMask([b.fold(arith.SubI(upper, start))], returns=VectorType((lanes,), I1))
    )


class Widener:
    """Emits the body of `loop` for the `lanes` iterations from `start`, or those under `mask`."""

    def __init__(self, loop: For, lanes: int, start: Value, mask: Value | None, b: Builder) -> None:
        self.loop, self.lanes, self.mask, self.b = loop, lanes, mask, b
        self.varying = varying_in(loop)
        self.scalars: dict[Any, Any] = {loop.induction: start}
        """Each value that all lanes share; and for index arithmetic, the first lane's."""
        self.streams: Value | None = None
        """If set: whether stores are aligned, and are to bypass the caches."""
        steps = b.emit(vector.Step(returns=self.type(INDEX)))
        self.vectors = {loop.induction: b.emit(arith.AddI(self.splat(start), steps))}

    def type(self, element: Type) -> VectorType:
        return VectorType((self.lanes,), element)

    def splat(self, scalar: Value) -> Value:
        return self.b.emit(vector.Broadcast(scalar, returns=self.type(scalar.type)))

    def scalar(self, value: Value) -> Value:
        found: Value = self.scalars.get(value, value)
        return found

    def wide(self, value: Value) -> Value:
        return self.vectors.get(value) or self.splat(self.scalar(value))

    def emit(self, ops: Sequence[Op]) -> None:
        for op in ops:
            if isinstance(op, For):
                self._loop(op)
            elif isinstance(op, scf.If):
                self._conditional(op)
            elif self.varying.isdisjoint(op.operands):
                self.b.add(op.clone(self.scalars))
            elif isinstance(op, memref.Load | memref.Store):
                self._access(op)
            else:
                self._elementwise(op)

    def _bind(self, values: Sequence[Value], vectors: Sequence[Value]) -> None:
        self.vectors.update(zip(values, vectors, strict=True))

    def _block(self, block: Block) -> list[Value]:
        self.emit(block.body)
        return [self.wide(value) for value in block.terminator.operands]

    def _loop(self, op: For) -> None:
        def body(index: Value, *carried: Value) -> list[Value]:
            self.scalars[op.induction] = index
            self._bind(op.carried, carried)
            return self._block(op.body.entry)

        lower, upper, step = map(self.scalar, op.operands[:3])
        loop = scf.build_for(self.b, lower, upper, step, [*map(self.wide, op.inits)], body)
        loop.unsigned = op.unsigned
        self._bind(op.results, loop.results)

    def _conditional(self, op: scf.If) -> None:
        branches = [partial(self._block, region.entry) for region in op.regions if region.first]
        self._bind(op.results, scf.build_if(self.b, self.scalar(op.condition), *branches).results)

    def _elementwise(self, op: Op) -> None:
        if all(value in self.scalars or value not in self.varying for value in op.operands):
            self.b.add(op.clone(self.scalars))
        copy = op.clone({value: self.wide(value) for value in op.operands})
        for result in copy.results:
            result.type = self.type(result.type)
        self._bind(op.results, self.b.add(copy).results)

    def _access(self, op: memref.Load | memref.Store) -> None:
        b = self.b
        meta = b.add(memref.ExtractStridedMetadata(self.scalar(op.memref)))
        offset, _, strides = meta.layout
        # Indices that step evenly move the base, and the others give each lane its own offset.
        is_dense = Access(op).stride(self.loop, self.varying) == 1
        offsets = b.constant(0, self.type(INDEX))
        for index, stride in zip(op.indices, map(b.index, strides), strict=True):
            if is_dense or index not in self.varying:
                offset = dot(b, [self.scalar(index)], [stride], offset)
            else:
                offsets = dot(b, [self.wide(index)], [self.splat(stride)], offsets)
        run = memref.ReinterpretCast.emit(b, meta.base, Layout(offset, (self.lanes,), (1,)))
        at, mask = [b.constant(0)], self.mask or b.constant(1, self.type(I1))
        if isinstance(op, memref.Load):
            zero = b.constant(0, self.type(op.out.type))
            self.vectors[op.out] = b.emit(
                vector.MaskedLoad(run, at, mask, zero)
                if is_dense
                else vector.Gather(run, at, offsets, mask, zero)
            )
        elif not is_dense:
            b.add(vector.Scatter(run, at, offsets, mask, self.wide(op.value)))
        elif self.streams:
            value, size = self.wide(op.value), self.lanes * bit_width(op.value.type) // 8
            streamed = vector.Store(value, run, at, nontemporal=True, alignment=size)
            plain = vector.Store(value, run, at)
            scf.build_if(
                b, self.streams, lambda: b.add(streamed).results, lambda: b.add(plain).results
            )
        else:
            b.add(vector.MaskedStore(run, at, mask, self.wide(op.value)))
