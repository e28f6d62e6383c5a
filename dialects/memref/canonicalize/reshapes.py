"""Chains of expand_shape and collapse_shape. The tensor dialect has the same patterns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

from minimlir.dialects import arith
from minimlir.dialects.memref.casts import has_identity_layout
from minimlir.dialects.shaped import Collapsing, Expanding, Grouped
from minimlir.dialects.sharpen import as_size, if_valid, retyped, uncast
from minimlir.ir import DYNAMIC, Extent, Mixed, mixed
from minimlir.ir.layout import product
from minimlir.ir.types import TensorType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

Groups = tuple[tuple[int, ...], ...]


def _groups(lengths: Sequence[int]) -> Groups:
    return tuple(tuple(range(*ends)) for ends in pairwise([0, *accumulate(lengths)]))


def _ends(groups: Groups) -> list[int]:
    return [group[-1] for group in groups]


def _is_plain(*ops: Grouped) -> bool:
    types = (value.type for op in ops for value in (op.source, op.out))
    return all(isinstance(type, TensorType) or has_identity_layout(type) for type in types)


@canonical.on(Collapsing)
def collapse_of_collapse(op: Collapsing, b: Rewriter) -> Replacement:
    inner = op.source.producer(Collapsing)
    if not inner or not _is_plain(inner, op):
        return None
    lengths = [sum(len(inner.groups[dim]) for dim in group) for group in op.groups]
    return type(op)(inner.source, _groups(lengths), returns=op.out.type)


@canonical.on(Expanding)
def expand_of_expand(op: Expanding, b: Rewriter) -> Replacement:
    inner = op.source.producer(Expanding)
    if not inner or not _is_plain(inner, op):
        return None
    groups = _groups([sum(len(op.groups[dim]) for dim in group) for group in inner.groups])
    return type(op)(inner.source, groups, op.dynamic_sizes, op.static_sizes, returns=op.out.type)


@canonical.on(Collapsing)
def collapse_of_expand(op: Collapsing, b: Rewriter) -> Replacement:
    """One op does for both, if one's groups each lie within a group of the other's."""
    inner = op.source.producer(Expanding)
    if not inner or not _is_plain(inner, op):
        return None
    source, before, after = inner.source, _ends(inner.groups), _ends(op.groups)
    if before == after:
        return retyped(source, op, b)
    if set(after) < set(before):
        lengths = [sum(end in group for end in before) for group in op.groups]
        return if_valid(type(op)(source, _groups(lengths)), op, b)
    if set(before) < set(after):
        groups = _groups([sum(end in group for end in after) for group in inner.groups])
        sizes = [_product([inner.sizes[dim] for dim in group], b) for group in op.groups]
        static, dynamic = mixed.split(sizes)
        return type(inner)(source, groups, dynamic, static, returns=op.out.type)
    return None


def _product(sizes: Sequence[Mixed], b: Rewriter) -> Mixed:
    def times(x: Mixed, y: Mixed) -> Mixed:
        if isinstance(x, int) and isinstance(y, int):
            return x * y
        return b.fold(arith.MulI(b.index(x), b.index(y)))

    return reduce(times, sizes)


def _run_lengths(wide: Sequence[Extent], narrow: Sequence[Extent]) -> list[int] | None:
    """How many sizes of `wide` make each size of `narrow`, if that is certain."""
    if len(narrow) == 1:
        return [len(wide)] if wide else None
    if narrow[0] is DYNAMIC:
        # One unknown size takes whatever the known ones leave.
        lengths = None if narrow[-1] is DYNAMIC else _run_lengths(wide[::-1], narrow[::-1])
        return lengths and lengths[::-1]
    for length in range(1, len(wide)):
        if narrow[0] != 0 and product(wide[:length]) == narrow[0]:
            rest = _run_lengths(wide[length:], narrow[1:])
            return rest and [length, *rest]
    return None


@canonical.on(Expanding)
def expand_of_collapse(op: Expanding, b: Rewriter) -> Replacement:
    """One op does for both, if the sizes show that it only merges, or only splits."""
    inner = op.source.producer(Collapsing)
    if not inner or not _is_plain(inner, op) or inner.source.type.rank == op.out.type.rank:
        return None
    merges = inner.source.type.rank > op.out.type.rank
    lengths: list[int] = []
    for old, new in zip(inner.groups, op.groups, strict=True):
        sides = [inner.source.type.shape[d] for d in old], [op.out.type.shape[d] for d in new]
        if (found := _run_lengths(*(sides if merges else sides[::-1]))) is None:
            return None
        lengths += found
    groups = _groups(lengths)
    if merges:
        return if_valid(type(inner)(inner.source, groups, returns=op.out.type), op, b)
    sizes = op.dynamic_sizes, op.static_sizes
    return if_valid(type(op)(inner.source, groups, *sizes, returns=op.out.type), op, b)


@canonical.on(Expanding, Collapsing)
def regroup_of_cast(op: Expanding | Collapsing, b: Rewriter) -> Replacement:
    """regroup(cast(x))  ->  cast(regroup(x)), where the cast only forgets."""
    if (source := uncast(op.source)) is op.source:
        return None
    if isinstance(op, Collapsing):
        return if_valid(type(op)(source, op.groups), op, b)
    return if_valid(op.of(source, op.groups, [*map(as_size, op.sizes)]), op, b)
