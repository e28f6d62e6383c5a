"""Packs an operand of a product in panels, each of which its register tiles read in order."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import linalg, tensor
from minimlir.dialects.sharpen import cast_to
from minimlir.ir.affine import Dim
from minimlir.lowering.builders.constants import zero
from minimlir.rewrite import Rewriter

from .decompose import others
from .generics import GenericBuilder
from .tiles import compute


def pack_operand(op: Any, position: int, columns: Dim, width: int) -> linalg.Structured:
    """Rebuilds a product that starts from a fill, and whose other input lacks the loop `columns`.

    c[i, j] += a[i, k] * b[k, j]   ->   c[i, p, j] += a[i, k] * packed[p, k, j]

    Zeros fill the last panel, so the body must not trap. Their results are cut off.
    """
    b, source, at = Rewriter().move_before(op), op.ins[position], columns.position
    indices, output = op.maps[position].results, op.maps[-1].results
    sizes, dim = tensor.sizes_of(b, source), indices.index(columns)
    sizes[dim] = count = compute(b, lambda n: n.ceildiv(width), sizes[dim])
    order = sorted(range(len(sizes)), key=lambda n: (indices[n] not in output, n == dim))
    empty = b.emit(tensor.Empty.of([*(sizes[n] for n in order), width], source.type.element))
    padding = zero(b, source.type.element)
    pack = b.add(linalg.Pack(source, empty, (), (dim,), (width,), tuple(order), padding=padding))

    new = GenericBuilder([*op.iterators[:at], linalg.PARALLEL, *op.iterators[at:]])
    loops, lane = [*new.loops[: at + 1], *new.loops[at + 2 :]], new.loops[at + 1]
    reads = [(x, map(*loops)) for x, map in zip(op.operands, op.maps, strict=True)]
    reads[position] = pack.out, [*(reads[position][1][n] for n in order), lane]
    (start, place), dim = reads.pop(), output.index(columns)
    sizes = tensor.sizes_of(b, start)
    shape = [*sizes[:dim], count, width, *sizes[dim + 1 :]]
    (number,) = start.op.ins or start.op.body.entry.terminator.operands
    fill = linalg.build_fill(b, number, b.emit(tensor.Empty.of(shape, start.type.element)))
    old = new.update(fill.result, [*place[: dim + 1], lane, *place[dim + 1 :]])
    elements = [*(new.read(*each) for each in reads), old]
    loops[at] = loops[at] * width + lane
    made = new.finish(b, new.run(op, loops, elements))
    assert isinstance(made, linalg.Structured)

    groups = tuple((n, n + 1) if n == dim else (n + (n > dim),) for n in range(len(sizes)))
    wide = b.emit(tensor.CollapseShape(made.result, groups))
    part = b.fold(tensor.ExtractSlice.of(wide, [0] * len(sizes), sizes))
    b.replace(op, [cast_to(part, start.type, b)])
    b.apply(pack, others)
    return made
