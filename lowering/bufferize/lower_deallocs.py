"""Simplifies `bufferization.dealloc`, and rewrites it and `bufferization.clone` as memref ops."""

from __future__ import annotations

from functools import cache, reduce
from itertools import chain

from minimlir.dialects import arith, bufferization, memref, scf
from minimlir.dialects.memref.casts import cast_mismatch
from minimlir.ir import DYNAMIC, I1, INDEX, Builder, MemRefType, Op, Value
from minimlir.lowering.analysis.flow import viewed
from minimlir.lowering.analysis.origins import may_alias
from minimlir.rewrite import Rewriter
from minimlir.rewrite.regions import erase_built_in_vain


def _any(b: Builder, conditions: list[Value]) -> Value:
    if not conditions:
        return b.constant(0, I1)
    return reduce(lambda x, y: b.fold(arith.OrI(x, y)), conditions)


def simplify_deallocations(root: Op) -> None:
    """Leaves to run time only the comparisons that alias analysis cannot decide."""
    for op in root.find(bufferization.Dealloc):
        b = Rewriter().move_before(op)
        pairs = [
            pair for pair in zip(op.buffers, op.conditions, strict=True) if pair[1].as_int != 0
        ]
        groups: list[list[tuple[Value, Value]]] = []
        for pair in pairs:
            near = [g for g in groups if any(_may_share(pair[0], other, op) for other, _ in g)]
            groups = [g for g in groups if g not in near] + [[*chain(*near), pair]]
        spared: dict[Value, list[Value]] = {kept: [] for kept in op.retained}
        for group in groups:
            freed, conditions = zip(*group, strict=True)
            kept = [each for each in spared if any(_may_share(each, one, op) for one in freed)]
            if len({*map(viewed, [*freed, *kept])}) == 1 and kept:
                results = [_any(b, [*conditions])] * len(kept)
            else:
                results = b.add(bufferization.Dealloc(freed, conditions, kept)).results
            for each, result in zip(kept, results, strict=True):
                spared[each].append(result)
        b.replace(op, [_any(b, spared[each]) for each in op.retained])


def _may_share(a: Value, b: Value, op: Op) -> bool:
    """Views with no element in common still share their allocation."""
    return may_alias(viewed(a), viewed(b), op)


def lower_deallocations(root: Op) -> None:
    for op in root.find(bufferization.Dealloc):
        b, used = Rewriter().move_before(op), [each.op for each in op.conditions if each.op]
        b.replace(op, _lowered_dealloc(op, b))
        erase_built_in_vain(used)


def _lowered_dealloc(op: bufferization.Dealloc, b: Builder) -> list[Value]:
    address = cache(lambda buffer: b.emit(memref.ExtractAlignedPointerAsIndex(buffer)))

    def is_same(x: Value, y: Value) -> Value:
        return b.emit(arith.CmpI("eq", address(x), address(y)))

    pairs = [*zip(op.buffers, op.conditions, strict=True)]
    spared: list[list[Value]] = [[] for _ in op.retained]
    for position, (buffer, condition) in enumerate(pairs):
        reasons = [is_same(buffer, kept) for kept in op.retained]
        for found, is_kept in zip(spared, reasons, strict=True):
            found.append(b.fold(arith.AndI(is_kept, condition)))
        reasons += (b.fold(arith.AndI(is_same(buffer, x), done)) for x, done in pairs[:position])
        if reasons:
            is_unneeded = b.fold(arith.XOrI(_any(b, reasons), b.constant(1, I1)))
            condition = b.fold(arith.AndI(is_unneeded, condition))
        if condition.as_int is None:
            with b.at(body := scf.build_if(b, condition, lambda: ()).then.entry, body.first):
                b.add(memref.Dealloc(buffer))
        elif condition.as_int:
            b.add(memref.Dealloc(buffer))
    return [_any(b, found) for found in spared]


def convert_bufferization_to_memref(root: Op) -> None:
    lower_deallocations(root)
    for op in root.find(bufferization.Clone):
        b, type = Rewriter().move_before(op), op.out.type
        allocate = _allocate_ranked if isinstance(type, MemRefType) else _allocate_unranked
        new = b.fold(memref.Cast(allocate(op, b), returns=type))
        b.add(memref.Copy(op.source, new))
        b.replace(op, [new])


def _allocate_ranked(op: bufferization.Clone, b: Builder) -> Value:
    type = op.out.type

    def size(dim: int) -> Value:
        return b.fold(memref.Dim(op.source, b.index(dim)))

    sizes = [size(dim) for dim, extent in enumerate(type.shape) if extent is DYNAMIC]
    plain, layout = type.with_identity(type.shape), type.strided
    if not cast_mismatch(plain, type) and plain.known.refined(type.known) == plain.known:
        return b.emit(memref.Alloc(sizes, returns=plain))
    if layout is None:
        if type.layout.symbols:
            raise op.error(f"cannot allocate {type}, whose layout has symbols")
        return b.emit(memref.Alloc(sizes, returns=type))
    # The stated strides stay. Each of the others steps over all that is laid out before it.
    span = b.index(1)
    strides: list[Value] = []
    for dim, stride in enumerate(layout.strides):
        if isinstance(stride, int):
            span = b.fold(arith.AddI(span, b.fold(arith.MulI(size(dim), b.index(abs(stride))))))
    for dim in reversed(range(type.rank)):
        if layout.strides[dim] is DYNAMIC:
            strides.insert(0, span)
            span = b.fold(arith.MulI(span, size(dim)))
    offset = [b.index(0)] if layout.offset is DYNAMIC else []
    return b.emit(memref.Alloc(sizes, [*offset, *strides], returns=type))


def _allocate_unranked(op: bufferization.Clone, b: Builder) -> Value:
    type, rank = op.out.type, b.emit(memref.Rank(op.source))
    shape = b.emit(memref.Alloc([rank], returns=MemRefType((DYNAMIC,), INDEX)))

    def measure(dim: Value, count: Value) -> list[Value]:
        b.add(memref.Store(size := b.emit(memref.Dim(op.source, dim)), shape, [dim]))
        return [b.emit(arith.MulI(count, size))]

    count = scf.build_for(b, b.index(0), rank, b.index(1), [b.index(1)], measure).result
    row = MemRefType((DYNAMIC,), type.element, None, type.space)
    new = b.emit(memref.Reshape(b.emit(memref.Alloc([count], returns=row)), shape, returns=type))
    b.add(memref.Dealloc(shape))
    return new
