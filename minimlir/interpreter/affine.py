"""The affine dialect."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from minimlir.dialects import affine, arith
from minimlir.dialects.affine.mapped import Applied
from minimlir.ir import AffineExpr, AffineMap
from minimlir.ir.affine import Constant

from .arith import neutral
from .control import counting, parallel_points, run_branch
from .elementwise import combiner
from .machine import Machine, rules
from .stops import Unsupported, require
from .values import Point, Poison, first_poison, known, signed

_OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def evaluate(map: AffineMap, inputs: Sequence[Any], m: Machine) -> list[Any]:
    """Evaluates each result of a map. One that uses poison is poison."""
    if map.positions is not None:
        return [inputs[position] for position in map.positions]
    bound = dict(zip(map.inputs, inputs, strict=True))

    def leaf(node: AffineExpr) -> Any:
        return node.value if isinstance(node, Constant) else bound[node]

    def combine(name: str, a: Any, b: Any) -> Any:
        if name not in "+*":
            require(known(b) > 0 or (b and name != "mod"), "it computes {} {} {}", a, name, b)
            if b < 0:
                m.unspecified("an affine division by a negative number")
        return first_poison((a, b)) or _as_index(_OPERATORS[name](a, b), m)

    return [result.reduce(leaf, combine) for result in map.results]


def _as_index(exact: int, m: Machine) -> int:
    """Wrap to 64 bits. Passes assume that affine arithmetic never overflows."""
    if signed(exact, 64) != exact:
        m.unspecified("affine arithmetic that overflows")
    return signed(exact, 64)


def _results(applied: Applied, m: Machine) -> Point:
    return tuple(map(known, evaluate(applied.map, m.all(applied.operands), m)))


@rules.on(affine.Apply, affine.Min, affine.Max)
def apply(op: affine.Apply | affine.Min | affine.Max, m: Machine) -> Any:
    results = evaluate(op.map, m.all(op.inputs), m)
    return first_poison(results) or (max if isinstance(op, affine.Max) else min)(results)


@rules.on(affine.DelinearizeIndex)
def delinearize(op: affine.DelinearizeIndex, m: Machine) -> list[Any]:
    rest, digits, radices = m[op.index], [], m.indices(op.radices)
    require(min(radices, default=1) > 0, "its basis is {}", radices)
    if isinstance(rest, Poison):
        return [rest] * len(op.digits)
    for radix in reversed(radices):
        rest, digit = divmod(rest, radix)
        digits.append(digit)
    _as_index(math.prod(radices), m)
    if op.bounds and op.bounds[0] is not None and not 0 <= rest < m.known(op.bounds[0]):
        m.unspecified("an index that is outside its basis")
    return [rest, *reversed(digits)][: len(op.digits)]


@rules.on(affine.LinearizeIndex)
def linearize(op: affine.LinearizeIndex, m: Machine) -> Any:
    total = 0
    for n, (digit, bound) in enumerate(zip(m.all(op.digits), op.bounds, strict=True)):
        radix = None if bound is None else m.known(bound)
        if isinstance(digit, Poison):
            return digit
        # The first digit may be negative, which makes the whole index so.
        if op.disjoint and radix is not None and (digit >= radix or (n and digit < 0)):
            return Poison(f"the 'disjoint' digit {digit}, which is outside 0 to {radix - 1}", op)
        if radix is not None and radix <= 0:
            m.unspecified("a basis that is not positive")
        total = _as_index(total * (radix or 0) + digit, m)
    return total


@rules.on(affine.For)
def count(op: affine.For, m: Machine) -> list[Any]:
    lower, upper, carried = max(_results(op.lower, m)), min(_results(op.upper, m)), m.all(op.inits)
    for index in counting(lower, upper, op.step, m):
        carried = m.run(op.body, index, *carried)
        _as_index(index + op.step, m)
    return carried


@rules.on(affine.Parallel)
def parallel(op: affine.Parallel, m: Machine) -> list[Any]:
    if "assign" in op.reductions:
        raise Unsupported("the reduction 'assign'")
    bounds = [
        (max(_results(lower, m)), min(_results(upper, m)), step)
        for (lower, upper), step in zip(op.ranges(), op.steps, strict=True)
    ]
    pairs = [*zip(op.reductions, op.outs, strict=True)]
    totals = [neutral(arith.RMW_OPS[kind], out.type) for kind, out in pairs]
    combiners = [combiner(arith.RMW_OPS[kind], out, m) for kind, out in pairs]
    for point in parallel_points(op, bounds, m):
        parts = zip(combiners, totals, m.run(op.body, *point), strict=True)
        totals = [combine(total, term) for combine, total, term in parts]
    return totals


@rules.on(affine.If)
def conditional(op: affine.If, m: Machine) -> list[Any]:
    pairs = zip(_results(op.applied, m), op.condition.equalities, strict=True)
    holds = all(number == 0 if is_equality else number >= 0 for number, is_equality in pairs)
    return run_branch(op.then if holds else op.otherwise, m)


@rules.on(affine.Load)
def load(op: affine.Load, m: Machine) -> Any:
    return m.known(op.memref).load(_results(op.applied, m))


@rules.on(affine.Store)
def store(op: affine.Store, m: Machine) -> None:
    m.known(op.memref).store(_results(op.applied, m), m[op.value])


def lane_point(corner: Point, lane: Point) -> Point:
    """Where a lane lies, if the vector covers the memref's last dimensions from `corner` on."""
    padded = (0,) * len(corner) + lane
    require(not any(padded[: len(lane)]), "the vector has more dimensions than the memref")
    return tuple(map(operator.add, corner, padded[len(lane) :]))


@rules.on(affine.VectorLoad)
def vector_load(op: affine.VectorLoad, m: Machine) -> Any:
    memref, corner = m.known(op.memref), _results(op.applied, m)
    return m.tabulate(op.out.type.static_shape, lambda lane: memref.load(lane_point(corner, lane)))


@rules.on(affine.VectorStore)
def vector_store(op: affine.VectorStore, m: Machine) -> None:
    memref, corner, lanes = m.known(op.memref), _results(op.applied, m), m[op.value]
    m.tabulate(lanes.shape, lambda lane: memref.store(lane_point(corner, lane), lanes[lane]))
