"""Subset hoisting: a loop carries the slice or vector that it reads and writes in one place.

for k: t[s] = f(t[s], k)   ->   x = t[s];  for k: x = f(x, k);  t[s] = x
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from minimlir.dialects import cf, scf, tensor, vector
from minimlir.dialects.scf.canonicalize.channels import drop_unused_lanes, forward_only_source
from minimlir.ir import MemRefType, Op, Value
from minimlir.ir.effects import has_no_effects, is_pure
from minimlir.ir.interfaces import Carrier, Loop
from minimlir.ir.traits import ELEMENTWISE
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.flow import conveyor
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.origins import has_distinct_elements, may_alias
from minimlir.lowering.builders.loops import carry, ensure_iteration
from minimlir.rewrite import Rewriter

from .legality import Forbidden, or_remark

_KINDS = tensor.ExtractSlice, tensor.InsertSlice, vector.TransferRead, vector.TransferWrite


class _Subset:
    """A read or a write of a slice or a vector. `op` is the `vector.mask` around it, if any."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.op = inner, inner.parent if type(inner.parent) is vector.Mask else inner
        self.writes = isinstance(inner, tensor.InsertSlice | vector.TransferWrite)
        self.whole = inner.operands[self.writes]
        self.place = inner.operands[self.writes + 1 :] + self.op.operands * (self.op is not inner)
        if isinstance(inner, tensor.Slice):
            starts, sizes, strides = inner.region
            self.masks, kind = [], (inner.part.type, strides)
            self.is_dense = {*strides} <= {1}
        else:
            lengths = dict(zip(inner.dimensions, inner.vector_type.shape, strict=False))
            starts, sizes = inner.indices, [lengths.get(d, 1) for d in range(self.whole.type.rank)]
            self.masks = [mask for mask in (inner.mask, self.op.mask) if mask]
            kind = (vec := inner.vector_type), inner.permutation_map
            self.is_dense = self.whole.type.element is vec.element and not vec.scalable
        self.box = [(Linear.of(x), Linear.of(n)) for x, n in zip(starts, sizes, strict=True)]
        self.key = kind, self.box, self.masks

    def is_disjoint_from(self, other: _Subset) -> bool:
        pairs = zip(self.box, other.box, strict=True)
        gaps = (gap for (x, n), (y, m) in pairs for gap in (y - x - n, x - y - m))
        known = (gap for gap in gaps if not gap.terms)
        return self.is_dense and other.is_dense and any(g.constant >= 0 for g in known)


def hoist_subsets(root: Op) -> None:
    """Hoists the subsets of tensor iter_args from each loop in `root`, inner loops first."""
    for loop in reversed(root.find(Loop)):
        while any(_hoist_from_tensor(loop, n) for n in range(len(loop.results))):
            pass


def hoist_transfers(root: Op) -> None:
    """Hoists vector transfers on memrefs. A remark names each that an alias keeps in its loop."""
    for loop in reversed(root.find(Loop)):
        buffers = dict.fromkeys(op.base for op in loop.find(vector.Transfer))
        for buffer in (x for x in buffers if isinstance(x.type, MemRefType)):
            subsets = [_Subset(op) for op in loop.find(vector.Transfer) if op.base is buffer]
            known = {x.op for x in subsets} | {mask.masked for mask in loop.find(vector.Mask)}
            others = [x for x in Dependences(loop).accesses if x.op not in known]
            for group in [*_groups(loop, buffer, subsets)]:
                with or_remark():
                    writes = any(each.writes for each in group)
                    for other in (x for x in others if x.writes or writes):
                        if not other.buffer or may_alias(buffer, other.buffer):
                            raise Forbidden(group[0].op, "hoist", f"{other.name} may overlap it")
                    if has_distinct_elements(buffer) or not any(x.writes for x in subsets):
                        _hoist(loop, group, buffer, buffer)


def _hoist_from_tensor(loop: Loop, n: int) -> bool:
    """Follows an iter_arg through its updates to the yield. Any other use forbids hoisting."""
    version, sizes, subsets = loop.carried[n], list[Op](), list[_Subset]()
    while version is not loop.yielded[n]:
        users = [op for op in version.users if not isinstance(op, tensor.Dim)]
        found = [_Subset(op) for op in users if isinstance(op, _KINDS)]
        found = sorted((x for x in found if x.whole is version), key=lambda x: x.writes)
        is_chain = len(found) == len(users) and sum(x.writes for x in found) == 1
        if not is_chain or found[-1].inner.operands[0] is version:
            return False
        sizes += (op for op in version.users if op not in users)
        subsets, version = subsets + found, found[-1].op.result
    for op in sizes:  # No update changes them.
        op.set_operand(0, loop.inits[n])
    groups = _groups(loop, loop.inits[n], subsets) if version.has_one_use else ()
    group = next((group for group in groups if group[1:]), None)
    if not group or not _hoist(loop, group, loop.inits[n], loop.results[n]):
        return False
    if isinstance(loop, scf.For):  # If the tensor now only passes through, it need not.
        forward_only_source(loop, Rewriter())
        drop_unused_lanes(loop, Rewriter())
    return True


def _invariants(loop: Loop) -> dict[Op, None]:
    """The ops of the body that give the same in each iteration, and may run before the first."""
    found: dict[Op, None] = {}
    for op in loop.body.entry.body:
        is_fixed = all(x.op in found or not loop.contains(x) for x in op.operands)
        found |= {op: None} if is_fixed and not op.regions and has_no_effects(op) else {}
    return found


def _groups(loop: Loop, whole: Value, subsets: Sequence[_Subset]) -> Iterator[list[_Subset]]:
    """The accesses to each invariant subset that is first read, and that no other write meets."""
    invariants = _invariants(loop)
    for first in (x for x in subsets if not x.writes and not loop.find(cf.Assert)):
        same = [x for x in subsets if x.key == first.key and x.op.parent is loop]
        group = same if any(x.writes for x in same) else [first]
        rivals = [x for x in subsets if x not in group and (x.writes or group[1:])]
        values = [whole, *(value for x in group for value in x.place)]
        if (
            first is group[0]
            and first.op.parent is loop
            and all(x.op in invariants or not loop.contains(x) for x in values)
            and all(map(first.is_disjoint_from, rivals))
            and (not group[1:] or all(_hides_padding(x, group) for x in group if not x.writes))
        ):
            yield group


def _hides_padding(read: _Subset, group: Sequence[_Subset]) -> bool:
    """Whether the lanes that a read pads reach only the same lanes of the group's writes."""
    is_whole = not read.masks and all(getattr(read.inner, "in_bounds", ()))
    pending, writes = [] if is_whole else [read.op.result], {x.inner for x in group if x.writes}
    for value in pending:
        for op in (op for op in value.users if op not in writes):
            accumulates = op.operands.count(value) == 1 and getattr(op, "acc", None) is value
            is_lanewise = op.traits & ELEMENTWISE and is_pure(op)
            reached = (holder := conveyor(op)).results
            if isinstance(holder, Carrier):
                lanes = (lane for channel in holder.channels() for lane in channel.lanes())
                reached = [x for sent, received in lanes if value in sent for x in received]
            elif not (accumulates or is_lanewise or isinstance(op, vector.Yield)):
                return False
            pending += (x for x in reached if x not in pending)
    return True


def _hoist(loop: Loop, group: Sequence[_Subset], before: Value, after: Value) -> bool:
    """Reads the subset from `before`, carries it through the group, and writes it to `after`."""
    if not ensure_iteration(loop):
        return False
    b, (read, *rest) = Rewriter().move_before(loop), group
    for op in _invariants(loop):
        b.add(op)
    held = b.emit(read.op.clone({read.whole: before}))
    if rest:
        (held,), (result,) = carry(loop, [held])
        write = [x for x in rest if x.writes][-1]
        users, operands = {*after.users}, {write.whole: after, write.inner.operands[0]: result}
        for updated in b.move_after(loop).add(write.op.clone(operands)).results:
            after.replace_uses(updated, users.__contains__)
    for each in group:
        held, whole = each.inner.operands[:2] if each.writes else (held, held)
        b.replace(each.op, [whole] * len(each.op.results))
    loop.body.entry.terminator.set_operands([*loop.yielded, held] if rest else loop.yielded)
    return True
