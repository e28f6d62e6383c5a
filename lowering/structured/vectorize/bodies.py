"""Vectorizes a structured op: each value of its body becomes a vector along the loops that it
depends on. The loop over the window of a convolution or a pool is unrolled."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import affine, arith, linalg, memref, tensor, vector
from minimlir.dialects.vector.shapes import Axis, vector_of
from minimlir.ir import I1, INDEX, AffineExpr, Builder, Mixed, Op, Value, mixed
from minimlir.ir.affine import Dim
from minimlir.ir.effects import is_pure
from minimlir.ir.traits import ELEMENTWISE
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.reductions import Reduction, reduction_of
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.numbers import Index, Number, value_of

from ..overlap import require_apart
from .tiles import Loops, Nest, Tile, require, spread, transposed

Lanes = tuple[Value, Loops]
_SPECIAL = linalg.Index, affine.Apply, arith.Constant, arith.Division, tensor.Extract


def _strides(index: AffineExpr) -> dict[int, int]:
    """Gives the multiple of each loop in a linear index."""
    zeros: dict[AffineExpr, int] = dict.fromkeys(index.variables(), 0)
    return {dim.position: index.evaluate(zeros | {dim: 1}) or 0 for dim in index.variables()}


def _window_loop(op: linalg.Structured) -> int | None:
    """Gives the loop `k` of the one index `a * i + b * k`. All other indices must be plain."""
    for map in op.maps:
        used = [dim for index in map.results for dim in index.variables()]
        require(len(used) == len({*used}), op, f"{map.body} uses a loop twice")
    sums = [i for _, _, i, _ in op.axes() if i.variables() and not isinstance(i, Dim)]
    if not sums:
        return None
    written = {dim for map in op.maps[op.input_count :] for i in map.results for dim in i.nodes()}
    terms = {Dim(n) in written: Dim(n) * by for n, by in _strides(sums[0]).items() if by > 0}
    is_window = len(terms) == 2 and sums in ([sum(terms.values())], [sum(reversed(terms.values()))])
    require(is_window, op, f"the index {sums[-1]} is not that of a 1-D convolution")
    (window,) = terms[False].variables()
    require(window in op.trip_counts, op, "the size of its window is not constant")
    return window.position


def structured_nest(op: linalg.Structured, b: Builder) -> Nest:
    window, block, loops = _window_loop(op), op.body.entry, op.maps[0].inputs
    reductions: dict[int, Reduction] = {}
    require_apart(op, "vectorize")
    for n, new in enumerate(block.terminator.operands, op.input_count):
        if not {*loops} <= {*op.maps[n].results}:
            found = reduction_of(block.arguments[n], new)
            require(found, op, f"operand #{n} is not updated by one associative combiner")
            reductions |= {n: found} if found else {}
    for inner in block.body:
        is_known = isinstance(inner, _SPECIAL) or (inner.traits & ELEMENTWISE and is_pure(inner))
        require(is_known, op, f"its body holds a '{inner.name}'")
    sizes: dict[AffineExpr, Mixed] = {**op.trip_counts}
    measure = tensor.Dim if op.results else memref.Dim
    for n, dim, index, _ in op.axes():
        if index in loops and index not in sizes:
            whole = op.operands[n]  # A slice's own size shows its bounds.
            taken = whole.producer(tensor.ExtractSlice)
            known = taken and mixed.join(whole.type.shape, taken.dynamic_sizes)[dim]
            sizes[index] = known or b.fold(measure(whole, b.index(dim)))

    def body(tile: Tile, *dests: Value) -> list[Value]:
        return _Body(op, tile, window).run(dests or op.outs, reductions)[: len(dests)]

    return Nest([sizes[loop] for loop in loops], op.outs[: len(op.results)], body)


class _Body:
    def __init__(self, op: linalg.Structured, tile: Tile, window: int | None) -> None:
        self.op, self.tile, self.b, self.window = op, tile, tile.b, window
        self.loops = [loop for loop in range(len(tile.axes)) if loop != window]
        self.values: dict[Value, Lanes] = {}

    def run(self, outs: Sequence[Value], reductions: dict[int, Reduction]) -> list[Value]:
        op, block, first = self.op, self.op.body.entry, self.op.input_count
        totals = {n: self.read(out, n) for n, out in enumerate(outs, first)}
        for offset in range(1 if self.window is None else op.trip_counts[Dim(self.window)]):
            if self.window is not None:
                self.tile.starts[self.window] = offset
            elements = [*map(self.read, op.ins, range(first)), *totals.values()]
            self.values = dict(zip(block.arguments, elements, strict=True))
            for inner in block.body:  # A combiner's copy is left unused.
                self.values |= zip(inner.results, self.evaluate(inner), strict=True)
            for n, new in enumerate(block.terminator.operands, first):
                totals[n] = self.reduce(reductions[n], *totals[n]) if n in reductions else self[new]
        updated = []
        for out, (n, total) in zip(outs, totals.items(), strict=True):
            at, loops = self.place(n)
            value = self.spread(total, [*loops.values()])
            updated.append(self.tile.transfer(out, value, place=(at, loops)))
        return updated

    def __getitem__(self, value: Value) -> Lanes:
        return self.values.get(value, (value, ()))

    def spread(self, lanes: Lanes, loops: Loops) -> Value:
        return spread(self.b, *lanes, loops, self.tile.axes)

    def place(self, operand: int) -> tuple[list[Index], dict[int, int]]:
        at, loops = list[Index](), dict[int, int]()
        for dim, index in enumerate(self.op.maps[operand].results):
            moved = (self.tile.starts[loop] * by for loop, by in _strides(index).items())
            at.append(sum(moved, index.evaluate({}) or 0))
            loops.update((dim, loop) for loop in _strides(index) if loop != self.window)
        return at, loops

    def read(self, array: Value, operand: int) -> Lanes:
        if not isinstance(array.type, linalg.Array):
            return array, ()
        b, tile, place, element = self.b, self.tile, self.place(operand), array.type.element
        along = [*place[1].values()]
        for dim, loop in place[1].items():
            if (step := _strides(self.op.maps[operand].results[dim])[loop]) > 1:
                # Read the whole span, split it into groups of `step`, and keep the first of each.
                axes, split = [*tile.axes, Axis(step)], [*along]
                split.insert(along.index(loop) + 1, -1)
                type = vector_of((axes[n] for n in split), element)
                axes[loop] = axes[loop]._replace(size=axes[loop].size * step)
                span = tile._replace(axes=axes).transfer(array, None, b.constant(0, element), place)
                span = b.emit(vector.ShapeCast(span, returns=type))
                span = transposed(b, span, split, [-1, *along])
                return b.emit(vector.Extract.of(span, [0])), along
        value = tile.transfer(array, place=place)
        return value if along else b.emit(vector.Extract.of(value, [])), along

    def evaluate(self, op: Op) -> list[Lanes]:
        b, tile = self.b, self.tile
        if isinstance(op, linalg.Index):
            start: Lanes = value_of(b, tile.starts[op.dim]), ()
            if op.dim == self.window:
                return [start]
            steps = b.emit(vector.Step(returns=vector_of([tile.axes[op.dim]], INDEX)))
            return [(b.fold(arith.AddI(steps, self.spread(start, [op.dim]))), [op.dim])]
        wanted = [loop for value in op.operands for loop in self[value][1]]
        wanted += [] if is_pure(op) else tile.counts  # Only the lanes in use may run it.
        loops = [loop for loop in self.loops if loop in wanted]
        if isinstance(op, tensor.Extract) and loops:
            return [(self.gather(op, loops), loops)]
        wide = [self.spread(self[x], loops) if loops else self[x][0] for x in op.operands]
        if isinstance(op, affine.Apply) and loops:
            number = as_number(b, Linear.results_of(op.map, wide)[0])
            return [(value_of(b, number, wide[0].type), loops)]
        if isinstance(op, arith.Division) and (mask := tile.mask(loops)):
            wide[1] = b.emit(arith.Select(mask, wide[1], b.constant(1, wide[1].type)))
        (copy := b.add(op.clone())).set_operands(wide)
        for result in copy.results if loops else ():
            result.type = wide[0].type.with_element(result.type)
        return [(result, loops) for result in copy.results]

    def gather(self, op: tensor.Extract, loops: Loops) -> Value:
        b, source = self.b, op.operands[0]
        offsets: Index = 0
        for index, size in zip(op.indices, tensor.sizes_of(b, source), strict=True):
            x, n = (Number(self.spread(self[v], loops), b) for v in (index, b.index(size)))
            offsets = offsets * n + x
        type = vector_of((self.tile.axes[loop] for loop in loops), INDEX)
        if source.type.rank > 1:
            source = b.emit(tensor.CollapseShape(source, (tuple(range(source.type.rank)),)))
        mask = self.tile.mask(loops) or b.constant(1, type.with_element(I1))
        at, zeros = [b.index(0)] * source.type.rank, b.constant(0, type.with_element(op.out.type))
        return b.emit(vector.Gather(source, at, value_of(b, offsets, type), mask, zeros))

    def reduce(self, reduction: Reduction, total: Value, kept: Loops) -> Lanes:
        b, tile, order = self.b, self.tile, sorted(kept)
        terms = self.spread(self[reduction.term], self.loops)
        total = transposed(b, total, kept, order)
        if order == self.loops:  # Only the window is reduced.
            combined = b.add(reduction.combiner(total, terms))
            if isinstance(combined, arith.AddF) and isinstance(terms.op, arith.MulF):
                combined.fastmath = terms.op.fastmath = vector.ANY_ORDER
            return combined.result, order
        dims = tuple(dim for dim, loop in enumerate(self.loops) if loop not in kept)
        made = vector.MultiReduction(reduction.kind, terms, total, dims)
        # Only a mask along what is reduced matters: the other lanes are never written.
        counts = {loop: n for loop, n in tile.counts.items() if loop not in kept}
        if not (mask := tile._replace(counts=counts).mask(self.loops)):
            return b.emit(made), order
        masking = b.add(vector.Mask(mask, returns=made.result_types))
        b.build_block(masking.body, [], lambda: made, vector.Yield)
        return masking.result, order
