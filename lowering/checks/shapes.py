"""What ops require of sizes, strides and ranks. Each rule adds its checks before the op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minimlir.dialects import linalg, memref, scf
from minimlir.ir import DYNAMIC, AffineExpr, Layout, MemRefType, Mixed, Op, Value
from minimlir.ir.affine import Dim
from minimlir.ir.layout import Condition, equal, product, row_major
from minimlir.ir.types import ShapedType
from minimlir.lowering.builders.numbers import Index, Number, all_of, is_equal
from minimlir.lowering.convert.expand_affine import expand_expression
from minimlir.rewrite import Patterns

from .checker import Checker

rules = Patterns()


def literal(text: object) -> str:
    """Text that stays as it is when a message is given its values."""
    return str(text).replace("{", "{{").replace("}", "}}")


def stated(shape: Layout[Number], type: ShapedType) -> list[Index]:
    """The sizes, but for those that `type` states."""
    pairs = zip(type.shape, shape.sizes, strict=True)
    return [size if isinstance(size, int) else own for size, own in pairs]


@rules.on(memref.Allocation, memref.SubView, memref.ReinterpretCast, memref.ByteView)
def sizes_are_non_negative(
    op: memref.Allocation | memref.SubView | memref.ByteView, b: Checker
) -> None:
    b.require_all(Layout(0, tuple(map(b.lift, op.sizes)), ()).size_conditions())


@rules.on(memref.Realloc)
def new_size_is_non_negative(op: memref.Realloc, b: Checker) -> None:
    b.require_all(Layout(0, tuple(map(b.lift, op.operands[1:])), ()).size_conditions())


@rules.on(memref.View)
def view_fits_its_source(op: memref.View, b: Checker) -> None:
    b.require_all(op.conditions(b.layout(op.source), b.lift), op.source)


@rules.on(memref.ByteView)
def shift_is_inside_its_source(op: memref.ByteView, b: Checker) -> None:
    shift, size = b.lift(op.byte_shift), b.size(op.source, 0)
    message = "byte shift {0} is out of bounds for a source of size {1}"
    ends: list[tuple[Index, Index]] = [(0, shift), (shift, size)]
    b.require_all((Condition(x, "<=", y, message, (shift, size)) for x, y in ends), op.source)


@rules.on(memref.Dim)
def dimension_exists(op: memref.Dim, b: Checker) -> None:
    if op.dim is None:
        dim, rank = b.lift(op.index), b.rank(op.source)
        b.require(
            all_of(dim >= 0, dim < rank), "there is no dimension {0} in rank {1}", (dim, rank)
        )


@rules.on(memref.Cast)
def cast_matches_its_type(op: memref.Cast, b: Checker) -> None:
    source, type = op.source, op.out.type
    if not isinstance(type, MemRefType):
        return
    prefix = f"cannot cast to {literal(type)}: "
    if not isinstance(source.type, MemRefType):
        rank = equal(b.rank(source), type.rank, "the rank is {0}, not {1}")
        b.require_all([rank], source, prefix)
        unknown = (DYNAMIC,) * type.rank
        vague = type.with_layout(Layout(DYNAMIC, unknown, unknown))
        source = b.emit(memref.Cast(source, returns=vague))
    if not (type.strided and source.type.strided):
        shape = b.shape(source)
        b.require_all(shape.shape_conditions(stated(shape, type)), op.source, prefix)
        return
    layout = b.layout(source)
    claimed = layout.refined(type.known)
    claimed = claimed if type.layout else row_major(claimed.sizes)
    b.require_all(layout.match_conditions(claimed), op.source, prefix)


@rules.on(memref.Copy)
def copy_keeps_the_shape(op: memref.Copy, b: Checker) -> None:
    prefix = "cannot copy between different shapes: "
    rank = b.rank(op.source)
    ranks = equal(rank, b.rank(op.target), "the source has rank {0}, and the target {1}")
    b.require_all([ranks], prefix=prefix)

    def same_size(dim: Mixed) -> None:
        sizes = b.size(op.source, dim), b.size(op.target, dim)
        message = "dimension {0} has size {1} in the source, and {2} in the target"
        b.require(is_equal(*sizes), prefix + message, (b.lift(dim), *sizes))

    if isinstance(rank, int):
        for dim in range(rank):
            same_size(dim)
    else:
        scf.build_for(b, b.constant(0), rank.value, b.constant(1), (), same_size)


@rules.on(memref.Reshape)
def reshape_keeps_the_count(op: memref.Reshape, b: Checker) -> None:
    require_same_count(op, lambda dim: memref.Load(op.shape, [dim]), b)


def require_same_count(op: Any, read: Callable[[Value], Op], b: Checker) -> None:
    """For a reshape, of whose `shape` an op from `read` gives one size."""

    def wanted(dim: Value) -> Index:
        size = b.lift(b.fold(read(dim)))
        message = "size {0} of dimension {1} is negative"
        b.require(size >= 0, message, (size, b.lift(dim)))
        return size

    if isinstance(type := op.out.type, ShapedType):
        shape: Layout[Number] = Layout(0, tuple(wanted(b.index(d)) for d in range(type.rank)), ())
        typed = stated(shape, type)
        b.require_all(shape.shape_conditions(typed), prefix=f"cannot reshape to {literal(type)}: ")
        new = product(shape.sizes)
    else:
        new = _product(b.size(op.shape, 0), wanted, b)
    if isinstance(op.source.type, ShapedType):
        old = product(b.shape(op.source).sizes)
    else:
        old = _product(b.rank(op.source), lambda dim: b.size(op.source, dim), b)
    b.require_all([equal(old, new, "cannot reshape {0} elements into {1}")], op.source)


def _product(count: Index, factor: Callable[[Value], Index], b: Checker) -> Index:
    zero, end, one = b.values(0, count, 1)
    loop = scf.build_for(b, zero, end, one, [one], lambda i, x: b.values(b.lift(x) * factor(i)))
    return b.lift(loop.result)


@rules.on(memref.AssumeAlignment)
def address_is_aligned(op: memref.AssumeAlignment, b: Checker) -> None:
    type = op.source.type
    offset = b.layout(op.source).offset * b.element_size(type.element) if type.strided else 0
    excess = (b.base_address(op.source) + offset) % op.alignment
    message = f"the buffer is not aligned to {op.alignment} bytes: its address is {{0}} past that"
    b.require_all([equal(excess, 0, message)], op.source)


@rules.on(linalg.Structured)
def operands_agree(op: linalg.Structured, b: Checker) -> None:
    """Each loop runs over the first dimension that it indexes, and the others must match it."""
    trips: dict[AffineExpr, Index] = {}
    sources: dict[AffineExpr, str] = {}
    for number, dim, index, _ in op.axes():
        if isinstance(index, Dim):
            size = b.size(op.operands[number], dim)
            here = f"dimension {dim} of operand #{number}"
            message = f"{here} has size {{0}}, but {sources.setdefault(index, here)} has size {{1}}"
            b.require_all(
                [equal(size, trips.setdefault(index, size), message)], op.operands[number]
            )


def corners_are_in_bounds(op: linalg.Structured, b: Checker) -> None:
    """Each index must be in bounds at the two corners of the loops that take it furthest."""
    if all(isinstance(index, Dim) for *_, index, _ in op.axes()):
        return
    axes = reversed([*op.axes()])
    trips: dict[AffineExpr, Index] = {
        i: b.size(op.operands[n], dim) for n, dim, i, _ in axes if isinstance(i, Dim)
    }
    empty, origin = tuple((trip, 0) for trip in trips.values()), dict.fromkeys(trips, 0)
    for number, dim, index, _ in op.axes():
        if isinstance(index, Dim):
            continue
        start, size = index.evaluate(origin) or 0, b.size(op.operands[number], dim)
        falls = {loop: (index.evaluate(origin | {loop: 1}) or 0) < start for loop in trips}
        where = f"dimension {dim} of operand #{number}"
        message = f"index {{0}} is out of bounds for {where}, which has size {{1}}"
        for is_lowest in True, False:
            corner = (trip - 1 if falls[i] == is_lowest else 0 for i, trip in trips.items())
            point: dict[AffineExpr, Value] = dict(zip(trips, b.values(*corner), strict=True))
            at = b.lift(expand_expression(b, index, point))
            conditions = Layout(0, (size,), ()).access_conditions([at])
            b.require_all(
                (each._replace(message=message) for each in conditions),
                op.operands[number],
                unless=empty,
            )
