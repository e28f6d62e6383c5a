"""The ops of the vector dialect that touch no memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from minimlir.dialects import math, vector
from minimlir.ir import I1, INDEX, FloatType, IntegerType, Op, Type, Value, VectorType
from minimlir.ir.types import bit_width, element_type
from minimlir.runner_text import PUNCTUATION, spell_float

from .arith import neutral
from .elementwise import combiner, compute, meaning
from .machine import Machine, rules
from .math import fused
from .stops import TooLong, Unsupported
from .tolerance import InexactFloat, is_any_nan
from .values import (
    Array,
    Point,
    Poison,
    array_of,
    choose,
    first_poison,
    fit,
    from_bits,
    to_bits,
    unsigned,
)

meaning(vector.FMA)(fused)

_MOST_LANES = 1 << 24


def shape_of(value: Value) -> Point:
    if not isinstance(value.type, VectorType):
        return ()
    if value.type.scalable:
        raise Unsupported(str(value.type))
    if value.type.size > _MOST_LANES:
        raise TooLong(f"computes with {value.type}, which is too large")
    return value.type.static_shape


def lanes_of(value: Any) -> Array:
    """Gives a value's lanes, where a scalar counts as a vector of rank 0."""
    return value if isinstance(value, np.ndarray) else array_of([value], ())


def _result(lanes: Any, out: Value) -> Any:
    """The lanes in the shape of `out`, which may be a scalar."""
    lanes = lanes_of(lanes).reshape(shape_of(out))
    return lanes if isinstance(out.type, VectorType) else lanes[()]


def _filled(value: Any, out: Value, m: Machine) -> Any:
    return _result(m.tabulate(shape_of(out), lambda _: value), out)


# Building vectors, and taking them apart.


@rules.on(vector.Step)
def step(op: vector.Step, m: Machine) -> Array:
    return m.tabulate(shape_of(op.out), lambda lane: lane[0])


@rules.on(vector.Broadcast)
def broadcast(op: vector.Broadcast, m: Machine) -> Array:
    return np.broadcast_to(lanes_of(m[op.source]), shape_of(op.out))


@rules.on(vector.FromElements)
def from_elements(op: vector.FromElements, m: Machine) -> Array:
    return array_of(m.all(op.elements), shape_of(op.out))


@rules.on(vector.ToElements)
def to_elements(op: vector.ToElements, m: Machine) -> list[Any]:
    return [*m[op.source].flat]


def _position(op: vector.Extract | vector.Insert, whole: Array, m: Machine) -> Point | Poison:
    position = [each if isinstance(each, int) else m[each] for each in op.position]
    for index, size in zip(position, whole.shape, strict=False):
        if isinstance(index, Poison):
            return index
        if not 0 <= index < size:
            return Poison(f"position {index} in a dimension of size {size}", op)
    return tuple(position)


@rules.on(vector.Extract)
def extract(op: vector.Extract, m: Machine) -> Any:
    at = _position(op, m[op.source], m)
    return _filled(at, op.out, m) if isinstance(at, Poison) else _result(m[op.source][at], op.out)


def _replaced(whole: Array, where: Sequence[int | slice], part: Any, m: Machine) -> Array:
    m.spend(whole.size // 64)  # Copying a lane is far quicker than computing one.
    whole = whole.copy()
    whole[*where, ...] = lanes_of(part)
    return whole


@rules.on(vector.Insert)
def insert(op: vector.Insert, m: Machine) -> Any:
    if isinstance(at := _position(op, m[op.dest], m), Poison):
        return _filled(at, op.out, m)
    return _replaced(m[op.dest], at, m[op.value], m)


def _box(offsets: Sequence[int], sizes: Sequence[int]) -> list[slice]:
    return [slice(offset, offset + size) for offset, size in zip(offsets, sizes, strict=True)]


@rules.on(vector.ExtractStridedSlice)
def extract_slice(op: vector.ExtractStridedSlice, m: Machine) -> Any:
    return m[op.source][*_box(op.offsets, op.sizes)]


@rules.on(vector.InsertStridedSlice)
def insert_slice(op: vector.InsertStridedSlice, m: Machine) -> Array:
    part, whole = m[op.value], m[op.dest]
    sizes = (1,) * (whole.ndim - part.ndim) + part.shape
    return _replaced(whole, _box(op.offsets, sizes), part, m)


# Rearranging lanes.


@rules.on(vector.Shuffle)
def shuffle(op: vector.Shuffle, m: Machine) -> Array:
    rows = np.concatenate([np.atleast_1d(m[op.lhs]), np.atleast_1d(m[op.rhs])])
    poison = Poison("a shuffle's index of -1", op)

    def lane(at: Point) -> Any:
        return poison if op.mask[at[0]] == vector.POISON_INDEX else rows[op.mask[at[0]], *at[1:]]

    return m.tabulate(shape_of(op.out), lane)


@rules.on(vector.Interleave)
def interleave(op: vector.Interleave, m: Machine) -> Any:
    return _result(np.stack([m[op.lhs], m[op.rhs]], -1), op.out)


@rules.on(vector.Deinterleave)
def deinterleave(op: vector.Deinterleave, m: Machine) -> list[Any]:
    return [m[op.source][..., 0::2], m[op.source][..., 1::2]]


@rules.on(vector.Transpose)
def transpose(op: vector.Transpose, m: Machine) -> Any:
    return m[op.source].transpose(op.permutation)


@rules.on(vector.ShapeCast)
def shape_cast(op: vector.ShapeCast, m: Machine) -> Any:
    return _result(m[op.source], op.out)


@rules.on(vector.BitCast)
def bitcast(op: vector.BitCast, m: Machine) -> Array:
    """The first lane has the lowest bits. A lane is poison if any of its bits is."""
    old, new, lanes = op.source.type.element, op.out.type.element, m[op.source].ravel()
    old_width, new_width = bit_width(old), bit_width(new)
    if any(isinstance(lane, InexactFloat) or is_any_nan(lane) for lane in lanes):
        m.unspecified("the bits of a float that is not exact")

    def lane(at: Point) -> Any:
        first, skipped = divmod(at[0] * new_width, old_width)
        parts = lanes[first : first + (skipped + new_width - 1) // old_width + 1]
        if poison := first_poison(parts):
            return poison
        bits = sum(to_bits(part, old) << n * old_width for n, part in enumerate(parts))
        return from_bits(bits >> skipped, new)

    return m.tabulate([op.out.type.size], lane).reshape(shape_of(op.out))


# Masks.


@rules.on(vector.CreateMask, vector.ConstantMask)
def create_mask(op: vector.CreateMask | vector.ConstantMask, m: Machine) -> Any:
    sizes: list[Any] = [each if isinstance(each, int) else m[each] for each in op.sizes]
    if poison := first_poison(sizes):
        return _filled(poison, op.out, m)
    return m.tabulate(shape_of(op.out), lambda at: -all(map(int.__lt__, at or (0,), sizes)))


@rules.on(vector.Mask)
def mask(op: vector.Mask, m: Machine) -> Any:
    """An op inside looks up the mask for itself."""
    results = m.run(op.body)
    if op.masked or not op.pass_thru:
        return results
    flags, others = m[op.mask], m[op.pass_thru]
    if np.shape(results[0]) != flags.shape:
        raise Unsupported("a mask of another shape than its result")
    return m.tabulate(flags.shape, lambda at: choose(flags[at], results[0][at], others[at]))


def outer_flag(op: Op, at: Point, m: Machine) -> Any:
    """A lane of the `vector.mask` around `op`. With none, every lane is true."""
    return m[op.parent.mask][at] if isinstance(op.parent, vector.Mask) else True


# Reductions and products.


def _combiner(kind: str, like: Value, m: Machine, flags: frozenset[str]) -> Callable[..., Any]:
    is_float = isinstance(element_type(like.type), FloatType)
    props = {"fastmath": flags} if is_float else {}
    return combiner(vector.combiner(kind, like.type), like, m, **props)


def _reduce(
    op: vector.MultiReduction | vector.Contract,
    kept: Sequence[int],
    term: Callable[[Point], Any],
    m: Machine,
) -> Any:
    """Combine the term at each point into the lane of `acc` that the `kept` coordinates name."""
    flags = vector.ANY_ORDER if op.kind in ("add", "mul") else frozenset()
    totals, combine = lanes_of(m[op.acc]).copy(), _combiner(op.kind, op.out, m, flags)
    for point, value in np.ndenumerate(m.tabulate(op.mask_type().static_shape, term)):
        at = tuple(point[loop] for loop in kept)
        totals[at] = choose(outer_flag(op, point, m), combine(totals[at], value), totals[at])
    return _result(totals, op.out)


@rules.on(vector.MultiReduction)
def multi_reduction(op: vector.MultiReduction, m: Machine) -> Any:
    kept = [dim for dim in range(op.source.type.rank) if dim not in op.reduction_dims]
    return _reduce(op, kept, m[op.source].__getitem__, m)


@rules.on(vector.Contract)
def contract(op: vector.Contract, m: Machine) -> Any:
    *factors, kept = op.loops
    multiply, type = _combiner("mul", op.out, m, vector.ANY_ORDER), element_type(op.out.type)

    def factor(value: Value, loops: Sequence[int], point: Point) -> Any:
        lane = m[value][tuple(point[loop] for loop in loops)]
        return fit(lane, type) if isinstance(lane, int) else lane

    def term(point: Point) -> Any:
        return multiply(factor(op.lhs, factors[0], point), factor(op.rhs, factors[1], point))

    return _reduce(op, kept, term, m)


@rules.on(vector.Reduction)
def reduction(op: vector.Reduction, m: Machine) -> Any:
    combine, lanes = _combiner(op.kind, op.out, m, op.fastmath), m[op.source]
    total = m[op.acc] if op.acc else None
    if total is None and op.kind == "add":
        total = fit(0, op.out.type)  # So a sum of negative zeros is positive.
    m.spend(lanes.size)
    for at, lane in np.ndenumerate(lanes):
        with_lane = lane if total is None else combine(total, lane)
        total = choose(outer_flag(op, at, m), with_lane, total)
    return neutral(vector.combiner(op.kind, op.out.type), op.out.type) if total is None else total


@rules.on(vector.OuterProduct)
def outer_product(op: vector.OuterProduct, m: Machine) -> Array:
    """A float is multiplied and added with one rounding."""
    lhs, rhs, type = m[op.lhs], lanes_of(m[op.rhs]), op.out.type.element
    multiply, combine = (_combiner(kind, op.out, m, frozenset()) for kind in ("mul", op.kind))
    scalar = Value(type, op, 0)
    fma = math.Fma(scalar, scalar, scalar) if isinstance(type, FloatType) else None

    def lane(at: Point) -> Any:
        a, b, flag = lhs[at[0]], rhs[at[1:]], outer_flag(op, at, m)
        if not op.acc:
            return multiply(a, b)
        old = m[op.acc][at]
        if fma and op.kind == "add":
            return choose(flag, compute(fma, m, (a, b, old))[0], old)
        return choose(flag, combine(multiply(a, b), old), old)

    return m.tabulate(shape_of(op.out), lane)


@rules.on(vector.Scan)
def scan(op: vector.Scan, m: Machine) -> list[Any]:
    combine = _combiner(op.kind, op.out, m, frozenset())
    rows = np.moveaxis(m[op.source], op.reduction_dim, -1).copy()
    m.spend(rows.size)
    for at, initial in np.ndenumerate(m[op.initial]):
        terms = rows[at] if op.inclusive else [initial, *rows[at][:-1]]
        rows[at] = array_of(accumulate(terms, combine), [len(terms)])
    return [np.moveaxis(rows, -1, op.reduction_dim), rows[..., -1]]


# Printing.


@rules.on(vector.Print)
def print_(op: vector.Print, m: Machine) -> None:
    if op.text is not None:
        m.write(op.text.partition("\0")[0])
        return
    if op.source:
        value = m[op.source]
        lanes = np.atleast_1d(value) if isinstance(value, np.ndarray) else value
        _print_nested(lanes, element_type(op.source.type), m)
    m.write(PUNCTUATION.get(op.punctuation, ""))


def _print_nested(part: Any, type: Type, m: Machine) -> None:
    if not isinstance(part, np.ndarray):
        m.show(part, type, partial(_spell, type))
        return
    m.spend(len(part))
    for n, row in enumerate(part):
        m.write(PUNCTUATION["comma" if n else "open"])
        _print_nested(row, type, m)
    m.write(PUNCTUATION["close"])


def _spell(type: Type, number: Any) -> str:
    if isinstance(type, FloatType):
        return spell_float(number)
    is_unsigned = type in (INDEX, I1) or (isinstance(type, IntegerType) and type.sign == "u")
    return str(unsigned(number, bit_width(type)) if is_unsigned else number)
