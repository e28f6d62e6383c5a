"""Printing a vector becomes a loop for each dimension, which prints scalars and punctuation."""

from __future__ import annotations

from minimlir.dialects import arith, vector
from minimlir.dialects.scf.build import build_for, build_if
from minimlir.ir import Invalid, Value, VectorType
from minimlir.ir.types import ScalarType
from minimlir.rewrite import Patterns, Replacement

from .rows import Rows

rules = Patterns()


@rules.on(vector.Print)
def print_vector(op: vector.Print, b: Rows) -> Replacement:
    """A vector with no dimensions prints as one with a single lane."""
    part = op.source
    if part is None or not isinstance(part.type, VectorType):
        return None
    if not isinstance(part.type.element, ScalarType):
        raise Invalid(f"cannot be lowered: printing {part.type.element} is unsupported")
    part = part if part.type.rank else b.rows(part)[0]
    zero, one = b.constant(0), b.constant(1)

    def separate(index: Value) -> None:
        is_later = b.emit(arith.CmpI("ne", index, zero))
        build_if(b, is_later, lambda: b.add(vector.Print(punctuation="comma")).results)

    for size in part.type.static_shape:
        b.add(vector.Print(punctuation="open"))
        body = build_for(b, zero, b.constant(size), one, [], separate).body.entry
        b.add(vector.Print(punctuation="close"))
        part = b.move_to(body, body.terminator).extract(part, body.arguments)
    b.add(vector.Print(part, "no_punctuation"))
    return b.move_before(op).add(vector.Print(punctuation=op.punctuation))
