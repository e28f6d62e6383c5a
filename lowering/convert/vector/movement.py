"""The ops that only move elements or make masks. Most are a map of positions."""

from __future__ import annotations

from minimlir.dialects import arith, vector
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import I1, DenseAttr, Invalid, VectorType
from minimlir.rewrite import Patterns, Replacement

from .rows import Position, Rows, positions, require_unrollable, row_type
from .transfers import axes_in_memory_order

rules = Patterns()


@rules.on(vector.Broadcast)
def broadcast(op: vector.Broadcast, b: Rows) -> Replacement:
    type, shape = op.out.type, shape_of(op.source)
    if isinstance(op.source.type, VectorType):
        new = type.rank - len(shape)
        return b.mapped(type, op.source, lambda at: map(int.__mod__, at[new:], shape))
    if type.rank < 2:
        return None
    row = b.splat(op.source, row_type(type).size)
    return b.assemble(type, [row for _ in positions(type.static_shape[:-1])])


@rules.on(vector.Extract)
def extract(op: vector.Extract, b: Rows) -> Replacement:
    return None if op.is_exact else op.made_exact(b)


@rules.on(vector.Transpose)
def transpose(op: vector.Transpose, b: Rows) -> Replacement:
    return b.transposed(op.source, op.permutation)


@rules.on(vector.ShapeCast)
def shape_cast(op: vector.ShapeCast, b: Rows) -> Replacement:
    return b.arrange(op.out.type, b.lanes(op.source).values())


def _shifted(at: Position, offsets: Position) -> Position:
    """The leading dimensions move by the offsets."""
    return (*map(int.__add__, at, offsets), *at[len(offsets) :])


@rules.on(vector.ExtractStridedSlice)
def extract_slice(op: vector.ExtractStridedSlice, b: Rows) -> Replacement:
    return b.mapped(op.out.type, op.source, lambda at: _shifted(at, op.offsets))


@rules.on(vector.InsertStridedSlice)
def insert_slice(op: vector.InsertStridedSlice, b: Rows) -> Replacement:
    lanes, leading = b.lanes(op.dest), (0,) * (op.dest.type.rank - op.value.type.rank)
    lanes |= {_shifted(leading + at, op.offsets): lane for at, lane in b.lanes(op.value).items()}
    return b.arrange(op.out.type, lanes.values())


@rules.on(vector.Shuffle)
def shuffle(op: vector.Shuffle, b: Rows) -> Replacement:
    """Any member will do for the index -1, which asks for poison."""
    if op.lhs.type.rank == 1:
        return None
    lanes = [*b.lanes(op.lhs).values(), *b.lanes(op.rhs).values()]
    size = op.out.type.size // len(op.mask)
    return b.arrange(op.out.type, (lanes[i * size + j] for i in op.mask for j in range(size)))


@rules.on(vector.Interleave)
def interleave(op: vector.Interleave, b: Rows) -> Replacement:
    pairs = zip(b.lanes(op.lhs).values(), b.lanes(op.rhs).values(), strict=True)
    return b.arrange(op.out.type, (lane for pair in pairs for lane in pair))


@rules.on(vector.Deinterleave)
def deinterleave(op: vector.Deinterleave, b: Rows) -> Replacement:
    lanes = [*b.lanes(op.source).values()]
    return [b.arrange(half.type, lanes[half.index :: 2]) for half in op.results]


@rules.on(vector.FromElements)
def from_elements(op: vector.FromElements, b: Rows) -> Replacement:
    return b.filled(op.out.type, op.operands)


@rules.on(vector.ToElements)
def to_elements(op: vector.ToElements, b: Rows) -> Replacement:
    return b.elements(op.source)


@rules.on(vector.ConstantMask)
def constant_mask(op: vector.ConstantMask, b: Rows) -> Replacement:
    type = op.out.type
    inside = (all(map(int.__lt__, at, op.sizes)) for at in positions(type.static_shape or (1,)))
    return arith.Constant(DenseAttr.of(type, (-is_inside for is_inside in inside)))


@rules.on(vector.CreateMask)
def create_mask(op: vector.CreateMask, b: Rows) -> Replacement:
    type = op.out.type
    if type.rank < 2:
        return None
    require_unrollable(type.size // row_type(type).size)
    *outer, last = op.operands
    rows = [b.emit(vector.CreateMask([last], returns=row_type(type)))]
    empty = b.constant(0, row_type(type))
    for size, extent in reversed([*zip(outer, type.static_shape, strict=False)]):
        tests = [b.emit(arith.CmpI("slt", b.constant(i), size)) for i in range(extent)]
        rows = [b.select(test, row, empty) for test in tests for row in rows]
    return b.assemble(type, rows)


@rules.on(vector.Mask)
def unmask(op: vector.Mask, b: Rows) -> Replacement:
    """The op inside comes out. Its own rule, which runs next, applies the mask."""
    masked, mask = op.masked, op.mask
    if masked:
        b.masks[masked] = mask
    results = b.inline(op.body.entry)
    if not op.pass_thru:
        return results
    if isinstance(masked, vector.TransferRead):  # Its mask is in the order of memory.
        axes, type = axes_in_memory_order(masked), masked.out.type.with_element(I1)
        mask = b.mapped(type, mask, lambda at: [at[axis] for axis in axes] or [0])
    if mask.type.shape != shape_of(op.pass_thru):
        raise Invalid(f"cannot be lowered: {mask.type} is no mask for {op.pass_thru.type}")
    return [b.select(mask, results[0], op.pass_thru)]
