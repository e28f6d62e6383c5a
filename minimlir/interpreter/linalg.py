"""The linalg dialect: every structured op is its loops, its maps and its body."""

from __future__ import annotations

import math
from itertools import compress, product
from typing import Any

import numpy as np

from minimlir.dialects import linalg
from minimlir.dialects.linalg.structured import Array
from minimlir.ir import AffineExpr
from minimlir.ir.affine import Dim

from .affine import evaluate
from .machine import Iteration, Machine, rules
from .memory import MemRef, require_inside
from .stops import require
from .values import Point, known


@rules.on(linalg.Structured)
def structured(op: linalg.Structured, m: Machine) -> list[Any]:
    maps, inputs, operands = op.maps, op.input_count, m.all(op.operands)
    is_array = [isinstance(value.type, Array) for value in op.operands]
    # A tensor is a value, so the op fills in a copy of it.
    operands[inputs:] = [
        each.copy() if isinstance(each, np.ndarray) else each for each in operands[inputs:]
    ]
    trips: dict[AffineExpr, int] = {}
    for operand, map, has_shape in zip(operands, maps, is_array, strict=True):
        for index, size in zip(map.results, known(operand).shape if has_shape else (), strict=True):
            if isinstance(index, Dim) and trips.setdefault(index, size) != size:
                require(
                    False, "its operands give {} the sizes {} and {}", index, trips[index], size
                )
    shape = [trips[Dim(loop)] for loop in range(len(op.iterators))]
    m.spend(math.prod(shape))
    turns = [-1 if m.runs_backwards and kind == "parallel" else 1 for kind in op.iterators]
    ranges = [range(size)[::turn] for size, turn in zip(shape, turns, strict=True)]
    outer, start = m.iterations, m.steps
    is_parallel = [kind == "parallel" for kind in op.iterators]
    for point in product(*ranges) if all(shape) else ():
        m.points[op] = point
        m.iterations = *outer, Iteration(op, start, tuple(compress(point, is_parallel)))
        places = [tuple(evaluate(map, point, m)) for map in maps]
        triples = zip(operands, places, is_array, strict=True)
        elements = [_read(each, place) if has_shape else each for each, place, has_shape in triples]
        with m.stack_frame():
            results = m.run(op.body, *elements)
        for target, place, result in zip(operands[inputs:], places[inputs:], results, strict=True):
            if isinstance(target, MemRef):
                target.store(place, result)
            else:
                target[place] = result
    m.iterations = outer
    return operands[inputs:] if op.results else []


def _read(array: Any, point: Point) -> Any:
    if isinstance(array, MemRef):
        return array.load(point)
    require_inside(point, array.shape)
    return array[point]


@rules.on(linalg.Index)
def index(op: linalg.Index, m: Machine) -> int:
    return m.points[op.parent][op.dim]
