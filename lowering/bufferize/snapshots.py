"""Keeps a tensor's value where no op on tensors shows that its memory changes: when it is made of
a buffer, and when other iterations of a parallel loop write to it."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import bufferization, func, scf, tensor
from minimlir.ir import Builder, Op
from minimlir.ir.traits import FREE, NESTED_EFFECTS, WRITE
from minimlir.ir.types import AnyMemRefType, TensorType
from minimlir.lowering.analysis.origins import Origin, origins
from minimlir.lowering.analysis.slices import Window

_OUTSIDE = Origin("argument")
"""Stands for all that other functions can reach without being given it."""


def copy_changing_buffers(function: func.Func) -> None:
    """Copies the buffer of each `to_tensor` without `restrict`, if any later op may change it."""
    if all(op.restrict for op in function.find(bufferization.ToTensor)):
        return
    entry, *others = function.body
    # In a loop any op may follow any other, so a region, or all the later blocks, are one step.
    steps = [*([op] for op in entry), [op for block in others for op in block]]
    changed: set[Origin] = set()
    one_of_each_kind: dict[str, Origin] = {}
    for step in reversed(steps):
        ops = [inner for op in step for inner in op.walk()]
        for origin in (origin for op in ops for origin in changed_by(op)):
            changed.add(origin)
            one_of_each_kind[origin.kind] = origin
        for op in ops:
            if isinstance(op, bufferization.ToTensor) and not op.restrict:
                own = origins(op.buffer)
                pairs = ((a, b) for a in own for b in one_of_each_kind.values())
                if not changed.isdisjoint(own) or any(a.may_overlap(b) for a, b in pairs):
                    _copy(op)


def changed_by(op: Op) -> Iterator[Origin]:
    """Gives the origins of the memrefs that the op itself may write to or free."""
    effects = op.effects()
    if effects is None and not op.traits & NESTED_EFFECTS:
        effects = [(WRITE, value) for value in op.operands]
        yield _OUTSIDE
    for effect, value in effects or ():
        if effect & (WRITE | FREE) and isinstance(value.type, AnyMemRefType):
            yield from origins(value)


def _copy(op: bufferization.ToTensor) -> None:
    if not isinstance(op.out.type, TensorType):
        b = Builder(loc=op.loc).move_before(op)
        op.buffer = b.emit(bufferization.Clone(op.buffer, returns=op.buffer.type))
        return
    copy = bufferization.AllocTensor(copy=op.out, returns=op.out.type)
    Builder(loc=op.loc).move_after(op).add(copy)
    op.out.replace_uses(copy.out, lambda user: user is not copy)


def redirect_shared_reads(loop: scf.Forall) -> None:
    """Makes reads of a shared output use its init, which the loop then copies.

    Only the slice that an iteration inserts may be read in place: the others write the rest.
    """
    for shared, init in zip(loop.shared, loop.inits, strict=True):
        writes = loop.body.entry.terminator.find(tensor.ParallelInsertSlice)
        if not (insertions := [op for op in writes if op.dest is shared]):
            continue
        own = {Window.of(op) for op in insertions}
        slices = (op for op in shared.users if isinstance(op, tensor.ExtractSlice))
        stay = {op for op in slices if Window.of(op) in own}
        for user in [op for op in shared.users if op not in stay]:
            user.set_operands(init if each is shared else each for each in user.operands)
        for insertion in insertions:
            insertion.dest = shared
