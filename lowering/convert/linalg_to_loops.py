"""Rewrites linalg ops as nests of loops around loads, the body and stores.

The three passes differ only in the `Loops` that build the nest and its accesses.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from minimlir.dialects import affine, linalg, memref, scf
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.affine.scope import is_symbol
from minimlir.ir import AffineExpr, AffineMap, MemRefType, Mixed, Op, Value
from minimlir.ir.affine import Dim, Symbol
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.loops import enter, enter_loop, enter_parallel
from minimlir.lowering.structured.composites import expand_softmax
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily
from minimlir.rewrite.canonical import canonical

Range = tuple[Value, Value, Value]
"""A loop's lower bound of 0, its upper bound and its step of 1."""


class Loops:
    """A nest of `scf.for`. The builder moves into each loop as it is added."""

    def __init__(self, b: Rewriter) -> None:
        self.b = b

    def can_count_to(self, size: Value) -> bool:
        return True

    def preferred_size(self, buffer: Value, dim: int) -> Mixed | None:
        """A size to count to, rather than that of the first operand."""
        return None

    def nest(self, ranges: Sequence[Range], iterators: Sequence[str]) -> list[Value]:
        """Add the loops, and give their indices."""
        return [enter_loop(self.b, *bounds).induction for bounds in ranges]

    def load(self, buffer: Value, indices: Sequence[Value]) -> Op:
        return memref.Load(buffer, indices)

    def store(self, value: Value, buffer: Value, indices: Sequence[Value]) -> Op:
        return memref.Store(value, buffer, indices)


class FusableLoops(Loops):
    """The loops that fill a temporary and those that read it show the same bounds."""

    def preferred_size(self, buffer: Value, dim: int) -> Mixed | None:
        if isinstance(size := buffer.type.shape[dim], int):
            return size
        return buffer.op.sizes[dim] if isinstance(buffer.op, memref.Allocation) else None


class ParallelLoops(Loops):
    """Neighbouring parallel loops make one `scf.parallel`."""

    def nest(self, ranges: Sequence[Range], iterators: Sequence[str]) -> list[Value]:
        indices: list[Value] = []
        for iterator, run in groupby(iterators):
            rank = len([*run])
            bounds = ranges[len(indices) : len(indices) + rank]
            if iterator == linalg.PARALLEL:
                indices += enter_parallel(self.b, bounds)
            else:
                indices += super().nest(bounds, [iterator] * rank)
        return indices


class AffineLoops(Loops):
    def can_count_to(self, size: Value) -> bool:
        return is_symbol(size)

    def nest(self, ranges: Sequence[Range], iterators: Sequence[str]) -> list[Value]:
        zero, symbol = AffineMap.of(0, 0, [0]), AffineMap.of(0, 1, [Symbol(0)])
        loops = (affine.For(zero, (), symbol, [size], 1, returns=()) for _, size, _ in ranges)
        return [enter(self.b, loop, affine.Yield())[0] for loop in loops]

    def load(self, buffer: Value, indices: Sequence[Value]) -> Op:
        return affine.Load(buffer, AffineMap.identity(len(indices)), indices)

    def store(self, value: Value, buffer: Value, indices: Sequence[Value]) -> Op:
        return affine.Store(value, buffer, AffineMap.identity(len(indices)), indices)


def _ranges(op: linalg.Structured, b: Rewriter, loops: Loops) -> list[Range]:
    """Each loop runs over the first dimension that it indexes."""
    sizes: dict[AffineExpr, Mixed] = {
        index: preferred
        for number, dim, index, _ in op.axes()
        if isinstance(index, Dim)
        if (preferred := loops.preferred_size(op.operands[number], dim)) is not None
    }
    for number, dim, index, size in op.axes():
        if not isinstance(index, Dim) or index in sizes:
            continue
        if isinstance(size, int):
            sizes[index] = size
        else:
            sizes[index] = b.fold(memref.Dim(op.operands[number], b.index(dim)))
    return [(b.index(0), b.index(sizes[Dim(loop)]), b.index(1)) for loop in range(len(sizes))]


def _expand(op: linalg.Structured, b: Rewriter, loops: Loops) -> Replacement:
    if tensors := [value.type for value in op.operands if isinstance(value.type, TensorType)]:
        reason = f"tensors are unsupported, and it has {tensors[0]}; bufferize the program first"
        raise op.error(f"cannot be lowered to loops: {reason}")
    ranges = _ranges(op, b, loops)
    if not all(loops.can_count_to(size) for _, size, _ in ranges):
        loops = Loops(b)
    point = loops.nest(ranges, op.iterators)
    elements, places = [], []
    for value, indexing in zip(op.operands, op.maps, strict=True):
        indices = [b.index(composed_apply(b, i, point, len(point))) for i in indexing.results]
        is_buffer = isinstance(value.type, MemRefType)
        elements.append(b.emit(loops.load(value, indices)) if is_buffer else value)
        places.append((value, indices))
    for inner in op.body.entry.body:
        if isinstance(inner, linalg.Index):
            b.replace(inner, [point[inner.dim]])
    yielded = b.inline(op.body.entry, elements)
    for value, place in zip(yielded, places[op.input_count :], strict=True):
        b.add(loops.store(value, *place))
    return []


def lower_to_loops(op: linalg.Structured) -> list[scf.For]:
    """Replaces one op on memrefs with a nest of loops, and gives them from the outermost in."""
    _expand(op, b := Rewriter().move_before(op), Loops(b))
    loops = op.prev.find(scf.For)[: len(op.iterators)] if op.prev else []
    op.erase()
    return loops


def _convert(root: Op, loops: type[Loops]) -> None:
    """The greedy driver also folds sizes and indices, and drops the loads that nothing uses."""
    expand_softmax(root)
    patterns = Patterns()
    patterns.on(linalg.Structured)(lambda op, b: _expand(op, b, loops(b)))
    for kind in memref.Dim, affine.Apply:
        for rule in canonical[kind]:
            patterns.on(kind)(rule)
    if root.find(linalg.Structured):
        apply_greedily(root, patterns)


def convert_linalg_to_loops(root: Op) -> None:
    _convert(root, Loops)


def convert_linalg_to_fusable_loops(root: Op) -> None:
    _convert(root, FusableLoops)


def convert_linalg_to_parallel_loops(root: Op) -> None:
    _convert(root, ParallelLoops)


def convert_linalg_to_affine_loops(root: Op) -> None:
    """An op whose sizes are not affine symbols gets `scf.for` loops."""
    _convert(root, AffineLoops)
