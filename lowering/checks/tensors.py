"""What ops require of tensors, stated before bufferization can drop the op or merge its buffer."""

from __future__ import annotations

from minimlir.dialects import scf, tensor
from minimlir.ir import Mixed, Op, Value
from minimlir.lowering.build.numbers import Index

from .checker import Checker


class _TensorChecker(Checker):
    def size(self, buffer: Value, dim: Mixed) -> Index:
        return self.lift(self.fold(tensor.Dim(buffer, self.index(dim))))


def check_tensors(module: Op) -> None:
    b = _TensorChecker()
    for op in module.walk():
        if isinstance(op, tensor.Extract | tensor.Insert):
            whole: Value = op.tensor if isinstance(op, tensor.Extract) else op.dest
            b.move_before(op).require_all(
                b.shape(whole).access_conditions([*map(b.lift, op.indices)])
            )
        elif isinstance(op, tensor.Slice):
            b.move_before(op.parent if isinstance(op.parent, scf.InParallel) else op).loc = op.loc
            _check_slice(op, b)


def _check_slice(op: tensor.Slice, b: Checker) -> None:
    whole: Value = op.whole
    offsets, sizes, strides = ([*map(b.lift, items)] for items in op.region)
    shape = b.shape(whole)
    b.require_all(shape._replace(sizes=tuple(sizes)).size_conditions())
    conditions = shape.subview_conditions(offsets, sizes, strides)
    b.require_all(c._replace(message=c.message.replace("subview", "slice")) for c in conditions)
    if isinstance(op, tensor.Insertion):
        part: Value = op.part
        kept = [size for dim, size in enumerate(sizes) if dim not in op.dropped]
        b.require_all(b.shape(part).shape_conditions(kept), prefix="the source does not fit: ")
