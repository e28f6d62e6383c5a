"""Puts a clock round each loop nest and each copy, and counts their work, for the profiler."""

from __future__ import annotations

from functools import partial
from typing import Any

from minimlir.dialects import arith, func, memref
from minimlir.ir import (
    F64,
    I64,
    Builder,
    FloatType,
    FunctionType,
    MemRefType,
    Op,
    SymbolTable,
    Value,
)
from minimlir.ir.dense import element_size
from minimlir.ir.interfaces import Access
from minimlir.ir.location import Location
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import ComplexType, ScalarType, element_type
from minimlir.lowering.analysis.flow import references, viewed
from minimlir.lowering.loops.threads.work import Estimator, Work
from minimlir.lowering.schedule.apply import schedulable_nests

START, STOP = "minimlir.profile.start", "minimlir.profile.stop"
"""The second takes the nest's number, its floating-point operations and its bytes."""
_FREE = arith.Select, arith.ExtF, arith.TruncF, arith.Bitcast, arith.NegF


def time_nests(root: Op, *, timed: Any = None) -> None:
    """Adds each nest's function and locations to `timed`, where its place is its number."""
    for function in root.find(func.Func):
        loops = schedulable_nests(function)
        copies = (op for op in function.find(memref.Copy) if not any(x.contains(op) for x in loops))
        for nest in (*loops, *copies):
            _time(nest, len(timed))
            timed.append((function.sym_name, _heaviest_line(nest), nest.loc))
    for name, inputs in (START, ()), (STOP, (I64, F64, F64)):
        SymbolTable(root).add(func.Func(name, FunctionType(inputs, ()), "private"))


def _heaviest_line(nest: Op) -> Location:
    """Of its deepest op on floats, since a fused nest starts with the fill of a product."""
    return max(filter(_flops, nest.walk()), key=lambda op: len([*op.ancestors()]), default=nest).loc


def _flops(op: Op) -> float:
    is_arithmetic = op.traits & ELEMENTWISE and not isinstance(op, _FREE)
    is_float = is_arithmetic and isinstance(element_type(op.results[0].type), FloatType)
    return bool(is_float) * (2.0 if op.name == "math.fma" else 1.0)


def _buffers(op: Op) -> list[Value]:
    return references(op.operands) if isinstance(op, Access | memref.Copy) else []


def _bytes(buffer: Value, op: Op) -> float:
    return float(
        sum(element_size(buffer.type.element) for x in _buffers(op) if viewed(x) is buffer)
    )


def _time(nest: Op, number: int) -> None:
    """A buffer counts with its size, or with the bytes of all its accesses if those are fewer."""
    b, traffic = Builder().move_before(nest), list[Work]()
    count = Estimator(nest, b)
    for buffer in dict.fromkeys(viewed(each) for op in nest.walk() for each in _buffers(op)):
        if (
            not nest.contains(buffer)
            and isinstance(buffer.type, MemRefType)
            and isinstance(buffer.type.element, ScalarType | ComplexType)
        ):
            size = count.product([float(element_size(buffer.type.element)), *count.sizes(buffer)])
            both = [size, count.total(partial(_bytes, buffer))]
            traffic.append(count.combine(both, arith.MinNumF, min, float("inf")))
    works = count.total(_flops), count.sum(traffic)
    values = [b.constant(each, F64) if isinstance(each, float) else each for each in works]
    b.add(func.Call(START, [], returns=()))
    b.move_after(nest).add(func.Call(STOP, [b.constant(number, I64), *values], returns=()))
