"""The linalg ops that are not one nest of loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from minimlir.dialects import arith, linalg, math
from minimlir.ir import FloatType, Value

from .elementwise import combiner, compute
from .machine import Machine, rules
from .memory import MemRef
from .stops import require
from .values import Point, array_of, points


@rules.on(linalg.Softmax)
def softmax(op: linalg.Softmax, m: Machine) -> list[Any]:
    source, dest, type = m.known(op.source), m.known(op.dest), op.source.type.element
    require(isinstance(type, FloatType), "its elements are not floats")
    if isinstance(source, MemRef):
        buffer, source = source, m.tabulate(source.sizes, source.load)
        if buffer.sizes == dest.sizes and _overlaps_partly(buffer, dest):
            m.unspecified("the order in which a softmax writes to memory that overlaps")
    shape = dest.shape
    require(source.shape == shape, "its operands have the shapes {} and {}", source.shape, shape)
    m.spend(source.size)
    kinds = arith.MaxNumF, arith.SubF, arith.AddF, arith.DivF
    larger, minus, plus, over = (combiner(kind, op.source, m) for kind in kinds)
    exp, out = math.Exp(Value(type, op, 0)), source.copy()
    rows = np.moveaxis(out, op.dimension, -1)
    for at in points(rows.shape[:-1]):
        most = reduce(larger, rows[at], -np.inf)
        powers = [compute(exp, m, [minus(x, most)])[0] for x in rows[at]]
        total = reduce(plus, powers, 0.0)
        rows[at] = array_of((over(power, total) for power in powers), rows.shape[-1:])
    if isinstance(dest, MemRef):
        m.tabulate(shape, lambda at: dest.store(at, out[at]))
    return [out] if op.results else []


def _overlaps_partly(source: MemRef, dest: MemRef) -> bool:
    """Whether an element of `dest` is also another of its own, or another of `source`."""
    read, written = ([x.base + x.position(at) for at in x.points()] for x in (source, dest))
    is_shifted = source.buffer is dest.buffer and read != written
    return len({*written}) < len(written) or (is_shifted and not {*read}.isdisjoint(written))


def _tiles(op: linalg.Packing, plain: Point, packed: Point, m: Machine) -> dict[int, int]:
    """The tile size in each dimension that has one."""
    tiles = dict(zip(op.tiled, m.indices(op.tiles), strict=True))
    require(min(tiles.values(), default=1) > 0, "its tiles have the sizes {}", [*tiles.values()])
    wanted = *(-(-plain[dim] // tiles.get(dim, 1)) for dim in op.order), *tiles.values()
    require(packed == wanted, "the packed shape is {}, not {}", packed, wanted)
    return tiles


def _packed_place(op: linalg.Packing, tiles: dict[int, int], at: Sequence[int]) -> Point:
    outer = (at[dim] // tiles.get(dim, 1) for dim in op.order)
    return *outer, *(at[dim] % size for dim, size in tiles.items())


@rules.on(linalg.Pack)
def pack(op: linalg.Pack, m: Machine) -> Any:
    source, dest = m.known(op.source), m.known(op.dest)
    tiles = _tiles(op, source.shape, dest.shape, m)
    require(bool(op.padding) or source.size == dest.size, "its last tiles need a padding value")
    out = m.tabulate(dest.shape, lambda _: op.padding and m[op.padding])
    for at in points(source.shape):
        out[_packed_place(op, tiles, at)] = source[at]
    return out


@rules.on(linalg.Unpack)
def unpack(op: linalg.Unpack, m: Machine) -> Any:
    source, dest = m.known(op.source), m.known(op.dest)
    tiles = _tiles(op, dest.shape, source.shape, m)
    return m.tabulate(dest.shape, lambda at: source[_packed_place(op, tiles, at)])
