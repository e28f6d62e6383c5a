"""Estimates, before a loop starts, how many simple ops it will run.

Each nested loop is measured at the middle iteration of those around it, which suits tiles and
triangles alike. The estimate is a float, so it saturates where an integer would wrap.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

from minimlir.dialects import arith, func, memref, scf
from minimlir.dialects.scf.parallel import Range
from minimlir.ir import F64, I64, INDEX, Builder, MemRefType, Mixed, Op, Value, VectorType
from minimlir.ir.effects import is_pure
from minimlir.ir.traits import CONSTANT, LOOP, TERMINATOR
from minimlir.ir.types import IntegerLike, ScalarType
from minimlir.lowering.analysis.flow import lineage
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import Index, Operator, lift, maximum, value_of

from .legality import ParallelLoop

Work = float | Value
_UNKNOWN_COUNT = 32.0
"""A guess at a trip count or a size that depends on the data."""
_CALL, _MATH_FUNCTION, _DIVISION = 1000.0, 20.0, 4.0
_BITS_PER_OP = 256
_CHEAP_MATH = ("math.abs", "math.copysign", "math.fma")


def index_at(range_: Range, iteration: Index, b: Builder) -> Value:
    lower, _, step = (lift(b, each) for each in range_)
    return value_of(b, iteration * step + lower)


def estimate_work(loop: ParallelLoop, b: Builder) -> Work:
    """A float if it is known now. The builder is left with ops that nothing uses."""
    return Estimator(loop, b).total(_weight)


class Estimator:
    def __init__(self, loop: Op, b: Builder) -> None:
        self.loop, self.b = loop, b
        self.inside = {*loop.walk()}
        self.samples: dict[Value, Value] = {}
        self._repeats = {op: self.repeats(op) for op in loop.walk()}

    def total(self, weight: Callable[[Op], float]) -> Work:
        works: dict[Op, Work] = {}
        for op in self.loop.walk_inside_out():
            arms = [
                self.sum([works[each] for block in arm for each in block]) for arm in op.regions
            ]
            if isinstance(op, scf.If | scf.IndexSwitch):
                work = self.largest(arms)
            else:
                work = self.sum(arms or [weight(op)])
            works[op] = self.product([work, *self._repeats[op]])
        return works[self.loop]

    def repeats(self, op: Op) -> list[Work]:
        """The factors of how often `op` does its work. Samples the integers that it defines."""
        if isinstance(op, ParallelLoop):
            return [*map(self.trips, op.inductions, op.ranges)]
        if isinstance(op, scf.For):
            return [self.trips(op.induction, (op.lower, op.upper, op.step))]
        if isinstance(op, memref.Copy):
            return self.sizes(op.source)
        is_integer = all(isinstance(type, IntegerLike) for type in op.result_types)
        is_arithmetic = op.results and is_integer and not op.regions and is_pure(op)
        if is_arithmetic and all(map(self.sample, op.operands)):
            copy = op.clone({each: self.sample(each) for each in op.operands})
            values = self.b.add(copy).results if op.results[1:] else [self.b.fold(copy)]
            self.samples.update(zip(op.results, values, strict=True))
        return [_UNKNOWN_COUNT] if op.traits & LOOP else []

    def sample(self, item: Mixed) -> Value | None:
        """What a value is in the middle iteration, as an op outside the loop."""
        if isinstance(item, int):
            return self.b.constant(item)
        is_inside = (item.op or item.block.parent) in self.inside
        return self.samples.get(item) if is_inside else item

    def trips(self, induction: Value, range_: Range) -> Work:
        b = self.b
        lower, upper, step = map(self.sample, range_)
        if not (lower and upper and step):
            return _UNKNOWN_COUNT
        bounds = self.cast(lower), self.cast(upper), self.cast(step)
        count = count_trips(b, bounds)
        if induction.type is INDEX:
            self.samples[induction] = index_at(bounds, maximum(count - 1, 0) // 2, b)
        return self.number(value_of(b, count))

    def sizes(self, buffer: Value) -> list[Work]:
        buffer = next((each for each in lineage(buffer) if not each.producer(memref.Cast)), buffer)
        sizes: Sequence[Mixed | None] = [None]
        if isinstance(buffer.op, memref.SubView | memref.Allocation | memref.ReinterpretCast):
            sizes = buffer.op.sizes
        elif isinstance(buffer.type, MemRefType):
            sizes = [self.size(buffer, dim) for dim in range(buffer.type.rank)]
        samples = [None if size is None else self.sample(size) for size in sizes]
        return [self.number(each) if each else _UNKNOWN_COUNT for each in samples]

    def size(self, buffer: Value[MemRefType], dim: int) -> Mixed | None:
        if isinstance(size := buffer.type.shape[dim], int):
            return size
        if not self.sample(buffer):
            return None
        return self.b.emit(memref.Dim(buffer, self.b.constant(dim)))

    def cast(self, value: Value) -> Value:
        return value if value.type is INDEX else self.b.fold(arith.IndexCast(value, returns=INDEX))

    def number(self, index: Value) -> Work:
        if index.as_int is not None:
            return float(index.as_int)
        integer = self.b.emit(arith.IndexCast(index, returns=I64))
        return self.b.emit(arith.SIToFP(integer, returns=F64))

    def sum(self, terms: list[Work]) -> Work:
        return self.combine(terms, arith.AddF, operator.add, 0.0)

    def product(self, factors: list[Work]) -> Work:
        return self.combine(factors, arith.MulF, operator.mul, 1.0)

    def largest(self, works: list[Work]) -> Work:
        return self.combine(works, arith.MaxNumF, max, 0.0)

    def combine(
        self,
        works: list[Work],
        kind: Operator,
        compute: Callable[[float, float], float],
        neutral: float,
    ) -> Work:
        known = reduce(compute, (each for each in works if isinstance(each, float)), neutral)
        values = [each for each in works if isinstance(each, Value)]
        if not values:
            return known
        if known != neutral:
            values.append(self.b.constant(known, F64))
        return reduce(lambda x, y: self.b.emit(kind(x, y)), values)


def _weight(op: Op) -> float:
    if op.traits & (CONSTANT | TERMINATOR):
        return 0.0
    if isinstance(op, func.Call):
        return _CALL
    registers = max(map(_registers, op.operands + op.results), default=1.0)
    if op.name.startswith("math.") and not op.name.startswith(_CHEAP_MATH):
        return _MATH_FUNCTION * registers
    return _DIVISION * registers if isinstance(op, arith.DivF | arith.Division) else registers


def _registers(value: Value) -> float:
    type = value.type
    if isinstance(type, VectorType) and isinstance(type.element, ScalarType):
        return max(1.0, prod(type.static_shape) * type.element.width / _BITS_PER_OP)
    return 1.0
