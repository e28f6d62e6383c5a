"""Runs neighbouring iterations of a loop as the lanes of vectors.

Where they take different paths, every path runs, under a mask of the lanes that take it. The other
lanes compute what may be poison, but they neither touch memory nor trap.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from minimlir.dialects import arith, memref, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import I1, INDEX, Block, Builder, Layout, Op, Type, Value, VectorType
from minimlir.ir.effects import has_no_effects, is_pure
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import ScalarType, bit_width
from minimlir.lowering.analysis.accesses import ElementAccess, varying_in
from minimlir.lowering.builders.constants import changes_sign, reinterpret_sign, signless
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    Test,
    lift,
    put_together,
    reach,
    take_apart,
    value_of,
)
from minimlir.lowering.loops.transforms.lockstep import Lockstep, why_divergent

_LANE_TYPES = ("i1", "i8", "i16", "i32", "i64", "index", "bf16", "f16", "f32", "f64")
_LONGEST_UNTESTED_ARM = 16
"""Up to this many ops cost less than a test of whether any lane needs them."""
_MOST_SINGLE_LANES = 16


def why_not_widened(loop: For, ignored: Sequence[Op] = ()) -> str | None:
    """Why the body cannot be written with vectors, dependences aside; None if it can."""
    varying = varying_in(loop)
    if reason := why_divergent(loop, varying, masked=(scf.If, scf.While)):
        return reason
    for op in loop.walk()[1:]:
        if isinstance(op, memref.Load | memref.Store):
            type = op.memref.type
            if (
                str(signless(type.element)) not in _LANE_TYPES
                or not type.strided
                or op.memref in varying
            ):
                return f"vectors cannot be read from {type}"
        elif op.regions or op in ignored or isinstance(op, scf.Yield | scf.Condition):
            continue
        elif varying.isdisjoint(op.operands):
            if not has_no_effects(op):
                return f"it holds a '{op.name}'"
        elif changes_sign(op):
            continue
        elif not op.traits & ELEMENTWISE or not (is_pure(op) or isinstance(op, arith.Division)):
            return f"its '{op.name}' has no safe vector form"
    if any(not isinstance(value.type, ScalarType) for value in varying):
        return "it computes with values that are not scalars"
    return None


def mask_below(start: Value, upper: Value, lanes: int, b: Builder) -> Value:
    count = b.fold(arith.SubI(upper, start))
    return b.emit(vector.CreateMask([count], returns=VectorType((lanes,), I1)))


class Widener(Lockstep):
    """Emits the body of `loop` for the `lanes` iterations from `start`, or those under `mask`."""

    def __init__(self, loop: For, lanes: int, start: Value, mask: Value | None, b: Builder) -> None:
        super().__init__(loop, b)
        self.lanes, self.mask = lanes, mask
        self.load_masks: dict[Op, Value] = {}
        """For the loads that may read more lanes than are running."""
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

    def any_lane(self, mask: Value) -> Value:
        return self.b.emit(vector.Reduction("or", mask))

    def invert(self, mask: Value) -> Value:
        return self.b.emit(arith.XOrI(mask, self.b.constant(1, mask.type)))

    def running(self, condition: Value) -> Value:
        """The running lanes in which it holds. Unlike `and`, this drops the others' poison."""
        return self._blend(self.mask, [condition], [self.b.constant(0, condition.type)])[0]

    def _blend(self, mask: Value | None, on: Sequence[Value], off: Sequence[Value]) -> list[Value]:
        pairs = zip(on, off, strict=True)
        return [self.b.emit(arith.Select(mask, x, y)) if mask else x for x, y in pairs]

    def _zeros(self, values: Sequence[Value]) -> list[Value]:
        types = [self.type(value.type) for value in values]
        return [reinterpret_sign(self.b, self.b.constant(0, signless(t)), t) for t in types]

    def emit_varying(self, op: Op) -> None:
        outer = self.mask
        if isinstance(op, memref.Load | memref.Store):
            self.mask = self.load_masks.get(op, outer)
            self._access(op)
        elif isinstance(op, scf.If):
            self._both_arms(op)
        elif isinstance(op, scf.While):
            self._until_all_are_done(op)
        else:
            self._elementwise(op)
        self.mask = outer

    def _both_arms(self, op: scf.If) -> None:
        condition = self.wide(op.condition)
        masks = self.running(condition), self.running(self.invert(condition))
        arms = zip(op.regions, masks, strict=True)
        yielded = [self._arm(region.entry, mask) for region, mask in arms if region.first]
        if op.results:
            self.bind(op.results, self._blend(condition, *yielded))

    def _arm(self, block: Block, mask: Value) -> list[Value]:
        """What all lanes share has no mask, so unless it is harmless, some lane must need it."""
        self.mask, ops = mask, block.body
        shared = [op for op in ops if op.regions or self.varying.isdisjoint(op.operands)]
        is_harmless = all(is_pure(op) and not op.regions for op in shared)
        if is_harmless and len(ops) <= _LONGEST_UNTESTED_ARM:
            return self._block(block)
        skip = partial(self._zeros, block.terminator.operands)
        return scf.build_if(self.b, self.any_lane(mask), partial(self._block, block), skip).results

    def _until_all_are_done(self, op: scf.While) -> None:
        """It carries the mask, the body's arguments, and the results of the lanes that are done."""
        count, after = len(op.results), op.after.entry

        def test(carried: Sequence[Value], results: Sequence[Value]) -> list[Value]:
            self.bind(op.carried, carried)
            condition, *passed = self._block(op.before.entry)
            return [self.running(condition), *passed, *self._blend(self.mask, passed, results)]

        def body(mask: Value, *state: Value) -> list[Value]:
            self.mask = mask
            self.bind(after.arguments, state[:count])
            return test(self._block(after), state[count:])

        first = test(self.spread(op.inits), self._zeros(op.results))
        # A load from a fixed place keeps its first mask, so that it need not wait for each test.
        for load in after.body:
            if isinstance(load, memref.Load) and not any(map(op.contains, load.operands)):
                self.load_masks[load] = first[0]
        loop = scf.build_while(self.b, first, lambda mask, *_: self.any_lane(mask), body)
        self.bind(op.results, loop.results[1 + count :])

    def _elementwise(self, op: Op) -> None:
        if self._have_scalars(op.operands) and is_pure(op):
            first = self.b.add(op.clone(self.scalars))
            if self.mask and "overflow" in first.props:  # The first lane may not be running.
                first.props = {**first.props, "overflow": frozenset()}
        copy = op.clone({value: self.wide(value) for value in op.operands})
        if isinstance(copy, arith.Division) and not is_pure(op):
            (copy.rhs,) = self._blend(self.mask, [copy.rhs], [self.b.constant(1, copy.rhs.type)])
        for result in copy.results:
            result.type = self.type(result.type)
        self.bind(op.results, self.b.add(copy).results)

    def _locate(self, op: memref.Load | memref.Store, is_dense: bool) -> list[Value]:
        """A row of the memory that holds every lane, an index in it, and the lanes' offsets."""
        b = self.b
        base, layout = take_apart(b, self.scalar(op.memref))
        start, _, strides = layout
        offsets: Index = 0
        for index, stride in zip(op.indices, strides, strict=True):
            if is_dense or index not in self.varying:
                start += lift(b, self.scalar(index)) * stride
            else:
                offsets += Number(self.wide(index), b) * Number(self.splat(value_of(b, stride)), b)
        low, high = (start, start) if is_dense else reach(layout)
        row = put_together(
            b, base, Layout(low, (self.lanes if is_dense else high - low + 1,), (1,))
        )
        return [
            row,
            value_of(b, 0 if is_dense else start - low),
            value_of(b, offsets, self.type(INDEX)),
        ]

    def _lane_by_lane(self, access: ElementAccess) -> None:
        """At even strides this beats a gather, which takes its addresses out of a vector."""
        b, op, buffer = self.b, access.op, self.scalar(access.buffer)
        first = [lift(b, self.scalar(index)) for index in op.indices]
        moves = [*zip(first, (x[self.loop.induction] for x in access.subscripts), strict=True)]
        places = [[value_of(b, at + n * by) for at, by in moves] for n in range(self.lanes)]
        if isinstance(op, memref.Load):
            loaded = [b.emit(memref.Load(buffer, place)) for place in places]
            whole = vector.FromElements(loaded, returns=self.type(op.out.type))
            self.vectors[op.out] = b.emit(whole)
        else:
            whole_value = self.wide(op.value)
            for n, place in enumerate(places):
                b.add(memref.Store(b.emit(vector.Extract.of(whole_value, [n])), buffer, place))

    def _access(self, op: memref.Load | memref.Store) -> None:
        b, access = self.b, ElementAccess(op)
        stride = access.stride(self.loop, self.varying) if self._have_scalars(op.indices) else None
        is_dense = stride == 1
        if not (is_dense or stride is None or self.mask or self.lanes > _MOST_SINGLE_LANES):
            self._lane_by_lane(access)
            return
        row, *at, offsets = self._locate(op, is_dense)
        mask = self.mask or b.constant(1, self.type(I1))
        if isinstance(op, memref.Load):
            (zero,) = self._zeros([op.out])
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
