"""Calls, branches and structured control flow: the func, cf and scf dialects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from minimlir.dialects import builtin, cf, func, llvm, scf, ub
from minimlir.ir import IntegerType, Op, Region, Type
from minimlir.ir.types import AnyMemRefType, bit_width, element_type

from .machine import Iteration, Jump, Machine, rules
from .stops import AssertionFailed, Undefined, Unsupported, require
from .values import Point, Poison, from_bits, known, signed, unsigned


@rules.on(func.Call)
def call(op: func.Call, m: Machine) -> list[Any]:
    return m.call(op.callee, m.all(op.arguments))


@rules.on(func.Constant)
def function_value(op: func.Constant, m: Machine) -> str:
    return op.value


@rules.on(func.CallIndirect)
def call_indirect(op: func.CallIndirect, m: Machine) -> list[Any]:
    return m.call(m.known(op.callee), m.all(op.arguments))


@rules.on(builtin.UnrealizedCast)
def unrealized_cast(op: builtin.UnrealizedCast, m: Machine) -> list[Any]:
    """An integer keeps its bits if only its sign changes."""

    def outline(type: Type) -> object:
        element = element_type(type)
        if isinstance(element, IntegerType) and not isinstance(type, AnyMemRefType):
            return type.__class__, getattr(type, "shape", None), element.width
        return type

    if [outline(each.type) for each in op.inputs] != [*map(outline, op.result_types)]:
        raise Unsupported("a change of type")
    return m.all(op.inputs)


def _jump(op: Op, edge: int, m: Machine) -> Jump:
    return Jump(op.successors[edge], m.all(op.passed(edge) or ()))


@rules.on(cf.Br)
def branch(op: cf.Br, m: Machine) -> Jump:
    return _jump(op, 0, m)


@rules.on(cf.CondBr)
def branch_if(op: cf.CondBr, m: Machine) -> Jump:
    return _jump(op, 0 if m.known(op.condition) else 1, m)


@rules.on(cf.Switch)
def switch(op: cf.Switch, m: Machine) -> Jump:
    flag, numbers = m.known(op.flag), [signed(n, op.flag.type.width) for n in op.numbers]
    return _jump(op, 1 + numbers.index(flag) if flag in numbers else 0, m)


@rules.on(cf.Assert)
def check(op: cf.Assert, m: Machine) -> None:
    if not m.known(op.condition):
        raise AssertionFailed(f"failed: {op.message}")


@rules.on(ub.Unreachable)
def unreachable(op: Op, m: Machine) -> None:
    raise Undefined("control reaches it")


def run_branch(region: Region, m: Machine) -> list[Any]:
    return [] if region.is_empty else m.run(region)


@rules.on(scf.If)
def conditional(op: scf.If, m: Machine) -> list[Any]:
    return run_branch(op.then if m.known(op.condition) else op.otherwise, m)


@rules.on(scf.IndexSwitch)
def index_switch(op: scf.IndexSwitch, m: Machine) -> list[Any]:
    return m.run(dict(zip(op.cases, op.bodies, strict=True)).get(m.known(op.flag), op.default))


@rules.on(scf.ExecuteRegion)
def execute_region(op: scf.ExecuteRegion, m: Machine) -> list[Any]:
    return m.run(op.body)


def counting(lower: int, upper: int, step: int, m: Machine) -> range:
    require(step > 0, "its step is {}", step)
    m.spend(max(0, (upper - lower) // step))  # A loop that is far too long need not start.
    return range(lower, upper, step)


def parallel_points(op: Op, bounds: Sequence[Sequence[int]], m: Machine) -> Iterator[Point]:
    """Iterate as a nest of loops would, so the bounds inside an empty dimension do not matter."""
    ranges = []
    for each in bounds:
        lower, upper, step = map(known, each)
        ranges.append(counting(lower, upper, step, m))
        if lower >= upper:
            return
    outer, start = m.iterations, m.steps
    m.spend(math.prod(map(len, ranges)))
    for point in product(*(each[::-1] if m.runs_backwards else each for each in ranges)):
        m.iterations = *outer, Iteration(op, start, point)
        with m.stack_frame():
            yield point
    m.iterations = outer


@rules.on(scf.For)
def count(op: scf.For, m: Machine) -> list[Any]:
    width, carried = bit_width(op.lower.type), m.all(op.inits)
    bounds = m.indices((op.lower, op.upper, op.step))
    lower, upper, step = (unsigned(each, width) if op.unsigned else each for each in bounds)
    for index in counting(lower, upper, step, m):
        carried = m.run(op.body, signed(index, width), *carried)
        if index + step >= 2 ** (width if op.unsigned else width - 1):
            m.unspecified("an induction variable that overflows")
    return carried


@rules.on(scf.While)
def repeat(op: scf.While, m: Machine) -> list[Any]:
    condition, *values = m.run(op.before, *m.all(op.inits))
    while known(condition):
        condition, *values = m.run(op.before, *m.run(op.after, *values))
    return values


@rules.on(scf.Parallel)
def parallel(op: scf.Parallel, m: Machine) -> list[Any]:
    totals, combiners = m.all(op.inits), op.body.entry.terminator.regions
    bounds = [*zip(m.all(op.lower), m.all(op.upper), m.all(op.step), strict=True)]
    for point in parallel_points(op, bounds, m):
        parts = zip(combiners, totals, m.run(op.body, *point), strict=True)
        totals = [m.run(combiner, total, term)[0] for combiner, total, term in parts]
    return totals


@rules.on(scf.Forall)
def for_all(op: scf.Forall, m: Machine) -> list[Any]:
    """Each iteration sees the shared tensors as they were before the loop."""
    inits = [*map(m.known, op.inits)]
    results = [each.copy() for each in inits]
    m.shared.update(zip(op.shared, results, strict=True))
    for point in parallel_points(op, [m.indices(each) for each in op.ranges], m):
        m.run(op.body, *point, *inits)
    return results


@rules.on(scf.InParallel)
def in_parallel(op: scf.InParallel, m: Machine) -> None:
    for insertion in op.children():
        m.step(insertion)


# The llvm ops that the optimiser emits.


@rules.on(llvm.Fence)
def fence(op: Op, m: Machine) -> None:
    """There is one thread."""


@rules.on(llvm.Alloca)
def pointer(op: Op, m: Machine) -> Poison:
    return Poison("a raw pointer", op)


@rules.on(llvm.Freeze)
def freeze(op: Op, m: Machine) -> Any:
    def frozen(value: Any) -> Any:
        if not isinstance(value, Poison):
            return value
        m.unspecified("frozen poison")
        return from_bits(0, element_type(op.result.type))

    if isinstance(lanes := m[op.operands[0]], np.ndarray):
        return m.tabulate(lanes.shape, lambda at: frozen(lanes[at]))
    return frozen(lanes)
