"""Rewrites linalg ops as nests of loops around loads, the body and stores.

The three passes differ only in the `Loops` that build the nest and its accesses.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from minimlir.dialects import affine, linalg, memref, scf
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.affine.scope import is_symbol
from minimlir.ir import INDEX, AffineExpr, AffineMap, Block, MemRefType, Op, Value
from minimlir.ir.affine import Dim, Symbol
from minimlir.ir.types import TensorType
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily
from minimlir.rewrite.canonical import canonical


class Loops:
    """A nest of `scf.for`. The builder moves into each loop as it is added."""

    def __init__(self, b: Rewriter) -> None:
        self.b = b

    def can_count_to(self, size: Value) -> bool:
        return True

    def nest(self, sizes: Sequence[Value], iterators: Sequence[str]) -> list[Value]:
        """Add the loops, and give their indices."""
        zero, one = self.b.index(0), self.b.index(1)
        return [self.enter(scf.For(zero, size, one, ()), scf.Yield())[0] for size in sizes]

    def enter(self, loop: Op, terminator: Op, rank: int = 1) -> list[Value]:
        block = self.b.add(loop).regions[0].append(Block([INDEX] * rank))
        self.b.move_to(block).add(terminator)
        self.b.move_before(terminator)
        return block.arguments

    def load(self, buffer: Value, indices: Sequence[Value]) -> Op:
        return memref.Load(buffer, indices)

    def store(self, value: Value, buffer: Value, indices: Sequence[Value]) -> Op:
        return memref.Store(value, buffer, indices)


class ParallelLoops(Loops):
    """Neighbouring parallel loops make one `scf.parallel`."""

    def nest(self, sizes: Sequence[Value], iterators: Sequence[str]) -> list[Value]:
        indices: list[Value] = []
        for iterator, run in groupby(iterators):
            rank = len([*run])
            bounds = sizes[len(indices) : len(indices) + rank]
            if iterator == linalg.PARALLEL:
                loop = scf.Parallel([self.b.index(0)] * rank, bounds, [self.b.index(1)] * rank)
                indices += self.enter(loop, scf.Reduce(), rank)
            else:
                indices += super().nest(bounds, [iterator] * rank)
        return indices


class AffineLoops(Loops):
    def can_count_to(self, size: Value) -> bool:
        return is_symbol(size)

    def nest(self, sizes: Sequence[Value], iterators: Sequence[str]) -> list[Value]:
        zero, symbol = AffineMap.of(0, 0, [0]), AffineMap.of(0, 1, [Symbol(0)])
        loops = (affine.For(zero, (), symbol, [size], 1, returns=()) for size in sizes)
        return [self.enter(loop, affine.Yield())[0] for loop in loops]

    def load(self, buffer: Value, indices: Sequence[Value]) -> Op:
        return affine.Load(buffer, AffineMap.identity(len(indices)), indices)

    def store(self, value: Value, buffer: Value, indices: Sequence[Value]) -> Op:
        return affine.Store(value, buffer, AffineMap.identity(len(indices)), indices)


def _loop_sizes(op: linalg.Structured, b: Rewriter) -> list[Value]:
    """Each loop runs over the first dimension that it indexes."""
    sizes: dict[AffineExpr, Value] = {}
    for number, dim, index, _ in op.axes():
        if isinstance(index, Dim) and index not in sizes:
            sizes[index] = b.fold(memref.Dim(op.operands[number], b.index(dim)))
    return [sizes[Dim(loop)] for loop in range(len(sizes))]


def _expand(op: linalg.Structured, b: Rewriter, loops: Loops) -> Replacement:
    sizes = _loop_sizes(op, b)
    if not all(map(loops.can_count_to, sizes)):
        loops = Loops(b)
    point = loops.nest(sizes, op.iterators)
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


def _convert(root: Op, loops: type[Loops]) -> None:
    """The greedy driver also folds sizes and indices, and drops the loads that nothing uses."""
    ops = root.find(linalg.Structured)
    for op in ops:
        for value in op.operands:
            if isinstance(value.type, TensorType):
                raise op.error(
                    f"cannot be lowered to loops: tensors are unsupported, and it has "
                    f"{value.type}; bufferize the program first"
                )
    patterns = Patterns()
    patterns.on(linalg.Structured)(lambda op, b: _expand(op, b, loops(b)))
    for kind in memref.Dim, affine.Apply:
        for rule in canonical[kind]:
            patterns.on(kind)(rule)
    if ops:
        apply_greedily(root, patterns)


def convert_linalg_to_loops(root: Op) -> None:
    _convert(root, Loops)


def convert_linalg_to_parallel_loops(root: Op) -> None:
    _convert(root, ParallelLoops)


def convert_linalg_to_affine_loops(root: Op) -> None:
    """An op whose sizes are not affine symbols gets `scf.for` loops."""
    _convert(root, AffineLoops)
