"""`--expand-realloc`."""

from __future__ import annotations

from minimlir.dialects import arith, memref, scf
from minimlir.ir import Block, Layout, Mixed, Op, Value, mixed
from minimlir.rewrite import Rewriter

_HEAP_ALIGNMENT = 8  # Every malloc gives at least this.


def expand_realloc(root: Op, *, emit_deallocs: bool = True) -> None:
    for op in root.find(memref.Realloc):
        b = Rewriter().move_before(op)
        b.replace(op, _expanded(op, emit_deallocs, b))


def _expanded(op: memref.Realloc, frees: bool, b: Rewriter) -> list[Value]:
    """A buffer that grows moves to a new one. Another stays, if it is aligned well enough."""
    source, type, dynamic = op.source, op.out.type, op.operands[1:]
    old: Mixed
    (new,) = mixed.join(type.shape, dynamic)
    if source.type.is_static:
        (old,) = source.type.static_shape
    else:
        old = b.emit(memref.Dim(source, b.constant(0)))
    must_move = b.emit(arith.CmpI("ult", b.index(old), b.index(new)))
    growth = new - old if isinstance(old, int) and isinstance(new, int) else 0
    alignment = 0 if growth > 0 or (op.alignment or 0) <= _HEAP_ALIGNMENT else op.alignment
    if alignment:
        address = b.emit(memref.ExtractAlignedPointerAsIndex(source))
        excess = b.emit(arith.RemUI(address, b.constant(alignment)))
        must_move = b.emit(arith.OrI(must_move, b.emit(arith.CmpI("ne", excess, b.constant(0)))))
    choice = b.add(scf.If(must_move, returns=[type]))
    moved, kept = (region.append(Block()) for region in choice.regions)
    with b.at(moved):
        buffer = b.emit(memref.Alloc(dynamic, alignment=op.alignment, returns=type))
        prefix = source
        if alignment or growth < 0:  # The new buffer may be the shorter one.
            old = b.fold(arith.MinUI(b.index(old), b.index(new)))
            prefix = b.emit(memref.SubView.of(source, [0], [old]))
        b.add(memref.Copy(prefix, b.emit(memref.SubView.of(buffer, [0], [old]))))
        if frees:
            b.add(memref.Dealloc(source))
        b.add(scf.Yield([buffer]))
    with b.at(kept):
        b.add(scf.Yield([b.emit(memref.ReinterpretCast.of(source, Layout(0, (new,), (1,)), type))]))
    return choice.results
