"""A plug-in with an op, a rewrite and a lowering.

minimlir-opt --load plugin.py plugin.mlir --canonicalize
minimlir-run --load plugin.py plugin.mlir
"""

from minimlir.dialects import arith, memref, scf
from minimlir.extend import (
    MEMREF,
    READ,
    WRITE,
    FloatType,
    MemRefType,
    Op,
    Replacement,
    Rewriter,
    Value,
    canonical,
    element_of,
    lowering,
    operand,
)


class Scale(Op, name="toy.scale"):
    """Multiplies each element of a row of floats by a factor, in place."""

    row: Value[MemRefType] = operand(MEMREF, effect=READ | WRITE)
    factor: Value = operand(element_of("row"))
    syntax = "$row `by` $factor attr-dict `:` type($row)"

    def verify(self) -> None:
        type = self.row.type
        if type.rank != 1 or not isinstance(type.element, FloatType):
            raise self.error(f"needs one dimension of floats, not {type}")


@canonical.on(Scale)
def look_through_cast(op: Scale, b: Rewriter) -> Replacement:
    """scale(cast(x)) = scale(x), whose type may say how long the row is."""
    cast = op.row.producer(memref.Cast)
    if cast and isinstance(cast.source.type, MemRefType):
        return Scale(cast.source, op.factor)
    return None


@lowering.on(Scale)
def scale_in_a_loop(op: Scale, b: Rewriter) -> Replacement:
    def body(i: Value) -> None:
        element = b.emit(memref.Load(op.row, [i]))
        b.add(memref.Store(b.emit(arith.MulF(element, op.factor)), op.row, [i]))

    zero = b.constant(0)
    return scf.build_for(b, zero, b.emit(memref.Dim(op.row, zero)), b.constant(1), [], body)
