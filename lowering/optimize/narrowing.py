"""`--narrow-weights`: stores f32 weights as bf16 or f16, where that holds them exactly.

A product that uses each weight only a few times is bound by bandwidth, so it widens them for free.
"""

from __future__ import annotations

from math import inf, prod

from minimlir.dialects import arith, linalg
from minimlir.ir import BF16, F16, F32, Op, Value
from minimlir.lowering.structured.generics import GenericBuilder, Indices, has_reduction, rebuild
from minimlir.rewrite import Rewriter

from .target import Target, takes_target
from .weights import array_of, constant_of, weights_of

_MOST_USES, _SAMPLE = 4, 64


@takes_target
def narrow_weights(root: Op, target: Target, *, fma: bool = True) -> None:
    """A CPU that has `fma` also widens f16 in one instruction."""
    b, narrow = Rewriter(), dict[Value, Value]()

    def read(new: GenericBuilder, value: Value, indices: Indices) -> Value:
        x = new.read(narrow.get(value, value), indices)
        return Rewriter(x.block).emit(arith.ExtF(x, returns=F32)) if value in narrow else x

    for op in filter(has_reduction, root.find(linalg.Structured)):
        narrow.clear()
        for weights, map in zip(op.ins if op.results else (), op.maps, strict=False):
            uses = prod(op.trip_counts.get(x, inf) for x in map.inputs if x not in map.results)
            is_large = weights_of(weights) and weights.type.size * 4 > target.l1_bytes
            is_wanted = is_large and uses <= _MOST_USES and weights.type.element is F32
            if is_wanted and (constant := _narrowed(b.move_before(op), weights, op, fma)):
                narrow[weights] = constant
        if narrow and (new := rebuild(b, op, read)):
            b.replace(op, new.results)


def _narrowed(b: Rewriter, weights: Value, user: Op, has_f16: bool) -> Value | None:
    """Most weights fit neither type, which a sample shows."""
    import numpy as np

    bits = array_of(weights, user)
    halves, numbers = bits.view("<u2"), bits.view("<f4")
    if not (halves[..., ::2].flat[:_SAMPLE].any() or halves[..., ::2].any()):
        return constant_of(b, BF16, halves[..., 1::2])
    with np.errstate(all="ignore"):
        if has_f16 and all((x.astype("<f2") == x).all() for x in (numbers.flat[:_SAMPLE], numbers)):
            return constant_of(b, F16, numbers.astype("<f2"))
    return None
