"""An atomic `maxnumf` or `minnumf` as the arith op in a retry loop, so that -0 is less than +0.

LLVM's own `atomicrmw fmax` may keep either zero.
"""

from __future__ import annotations

from minimlir.dialects import arith, memref
from minimlir.ir import Block, Op
from minimlir.rewrite import Rewriter


def expand_atomic_extrema(root: Op) -> None:
    b = Rewriter()
    for op in root.find(memref.AtomicRMW):
        if op.kind in ("maxnumf", "minnumf"):
            generic = b.move_before(op).add(memref.GenericAtomicRMW(op.memref, op.indices))
            body = generic.body.append(Block([op.out.type]))
            new = b.move_to(body).emit(arith.RMW_OPS[op.kind](body.arguments[0], op.value))
            b.add(memref.AtomicYield(new))
            b.replace(op, generic.results)
