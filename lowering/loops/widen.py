"""Runs neighbouring iterations of a loop as the lanes of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, memref, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import I1, INDEX, Builder, Layout, Op, Type, Value, VectorType
from minimlir.ir.effects import has_no_effects
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import ScalarType, bit_width
from minimlir.lowering.analysis.accesses import Reference, accesses, varying_in
from minimlir.lowering.build.numbers import (
    Index,
    Number,
    Test,
    lift,
    put_together,
    take_apart,
    value_of,
)

from .lockstep import Lockstep, why_divergent

_LANE_TYPES = ("i8", "i16", "i32", "i64", "index", "f16", "f32", "f64")


def why_not_widened(loop: For) -> str | None:
    """Why the body cannot be written with vectors, dependences aside; None if it can."""
    varying = varying_in(loop)
    if reason := why_divergent(loop, varying):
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
    return None


def lane_bits(loop: For) -> int:
    """The width of the widest element that the loop moves."""
    return max((bit_width(access.memref.type) for access in accesses(loop)), default=64)


def mask_below(start: Value, upper: Value, lanes: int, b: Builder) -> Value:
    count = b.fold(arith.SubI(upper, start))
    return b.emit(vector.CreateMask([count], returns=VectorType((lanes,), I1)))


class Widener(Lockstep):
    """Emits the body of `loop` for the `lanes` iterations from `start`, or those under `mask`."""

    def __init__(self, loop: For, lanes: int, start: Value, mask: Value | None, b: Builder) -> None:
        super().__init__(loop, b)
        self.lanes, self.mask = lanes, mask
        self.streams: Test = False
        """Whether stores are aligned, and are to bypass the caches."""
        # Index arithmetic also has a scalar, which is its first lane.
        self.scalars[loop.induction] = start
        steps = b.emit(vector.Step(returns=self.type(INDEX)))
        self.vectors = {loop.induction: b.emit(arith.AddI(self.splat(start), steps))}

    def type(self, element: Type) -> VectorType:
        return VectorType((self.lanes,), element)

    def splat(self, scalar: Value) -> Value:
        return self.b.emit(vector.Broadcast(scalar, returns=self.type(scalar.type)))

    def wide(self, value: Value) -> Value:
        return self.vectors.get(value) or self.splat(self.scalar(value))

    def spread(self, values: Sequence[Value]) -> list[Value]:
        return [self.wide(value) for value in values]

    def bind(self, values: Sequence[Value], spread: Sequence[Value]) -> None:
        self.vectors.update(zip(values, spread, strict=True))

    def _have_scalars(self, values: Sequence[Value]) -> bool:
        return all(value in self.scalars or value not in self.varying for value in values)

    def emit_varying(self, op: Op) -> None:
        if isinstance(op, memref.Load | memref.Store):
            self._access(op)
            return
        if self._have_scalars(op.operands):
            self.b.add(op.clone(self.scalars))
        copy = op.clone({value: self.wide(value) for value in op.operands})
        for result in copy.results:
            result.type = self.type(result.type)
        self.bind(op.results, self.b.add(copy).results)

    def _locate(self, op: memref.Load | memref.Store, is_dense: bool) -> tuple[Value, Value]:
        """A row of the memory, and each lane's offset from its start if the access is not dense."""
        b = self.b
        base, (start, _, strides) = take_apart(b, self.scalar(op.memref))
        offsets: Index = 0
        for index, stride in zip(op.indices, strides, strict=True):
            if is_dense or index not in self.varying:
                start += lift(b, self.scalar(index)) * stride
            else:
                offsets += Number(self.wide(index), b) * Number(self.splat(value_of(b, stride)), b)
        row = put_together(b, base, Layout(start, (self.lanes,), (1,)))
        return row, value_of(b, offsets, self.type(INDEX))

    def _access(self, op: memref.Load | memref.Store) -> None:
        b = self.b
        is_dense = Reference(op).stride(self.loop, self.varying) == 1
        is_dense = is_dense and self._have_scalars(op.indices)
        row, offsets = self._locate(op, is_dense)
        at, mask = [b.constant(0)], self.mask or b.constant(1, self.type(I1))
        if isinstance(op, memref.Load):
            zero = b.constant(0, self.type(op.out.type))
            self.vectors[op.out] = b.emit(
                vector.MaskedLoad(row, at, mask, zero)
                if is_dense
                else vector.Gather(row, at, offsets, mask, zero)
            )
        elif not is_dense:
            b.add(vector.Scatter(row, at, offsets, mask, self.wide(op.value)))
        elif self.streams is False:
            b.add(vector.MaskedStore(row, at, mask, self.wide(op.value)))
        else:
            value, size = self.wide(op.value), self.lanes * bit_width(op.value.type) // 8
            scf.build_if(
                b,
                value_of(b, self.streams),
                lambda: (
                    b.add(vector.Store(value, row, at, nontemporal=True, alignment=size)).results
                ),
                lambda: b.add(vector.Store(value, row, at)).results,
            )
