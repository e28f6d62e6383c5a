"""Rules that look through the memref of an affine access."""

from __future__ import annotations

from minimlir.dialects import memref
from minimlir.dialects.affine import Access, Load
from minimlir.dialects.affine.memory import Dma
from minimlir.ir import CHANGED, DenseAttr, SymbolTable
from minimlir.ir.attributes import scalar_attr
from minimlir.ir.constraints import FLOAT, INTEGER
from minimlir.ir.memo import remembered
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


@canonical.on(Access, Dma)
def access_of_cast(op: Access | Dma, b: Rewriter) -> Replacement:
    """cast(m)[i] = m[i]"""
    before = op.operands
    if memref.fold_casts(op, but=getattr(op, "value", None)) is None:
        return None
    b.released(before)
    return CHANGED


@canonical.on(Load)
def load_of_constant(op: Load, b: Rewriter) -> Replacement:
    """An element of a constant global is a constant."""
    source, type = op.memref.producer(memref.GetGlobal), op.memref.type
    if not source or not (INTEGER | FLOAT).accepts(type.element):
        return None  # `arith.constant` has no signed or unsigned integers.
    owner = next(outer for outer in op.ancestors() if outer.traits & SYMBOL_TABLE)
    symbol = remembered(owner, lambda: SymbolTable(owner)).get(source.symbol)
    if not isinstance(symbol, memref.Global) or not symbol.is_constant:
        return None
    if not isinstance(elements := symbol.initial_value, DenseAttr):
        return None
    if splat := elements.splat:
        return b.constant(splat)
    if (indices := op.map.constants) is None or type.layout:
        return None
    position = 0
    for index, size in zip(indices, type.static_shape, strict=True):
        if index not in range(size):
            return None
        position = position * size + index
    return b.constant(scalar_attr(elements.values[position], type.element))
