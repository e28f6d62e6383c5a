"""Erases linalg ops, and inputs of them, that do nothing."""

from __future__ import annotations

from minimlir.dialects import tensor
from minimlir.dialects.sharpen import cast_to
from minimlir.dialects.tensor.canonicalize.types import absorb_casts
from minimlir.ir import CHANGED
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from . import Broadcast, Fill, Generic, Packing, Softmax, Structured, Transpose

canonical.on(Structured, Softmax, Packing)(absorb_casts)


@canonical.on(Structured)
def erase_empty_nest(op: Structured, b: Rewriter) -> Replacement:
    """An op with an empty loop leaves its outputs as they were."""
    if all(op.trip_counts.values()):
        return None
    return op.outs if op.results else []


@canonical.on(Structured)
def erase_self_copy(op: Structured, b: Rewriter) -> Replacement:
    """x[i] = x[i]"""
    block = op.body.entry
    if op.results or len(op.ins) != 1 or op.ins != op.outs or block.body:
        return None
    is_copy = block.terminator.operands == block.arguments[:1] and op.maps[0] is op.maps[1]
    return [] if is_copy else None


@canonical.on(Generic, Transpose, Broadcast)
def forward_identity(op: Structured, b: Rewriter) -> Replacement:
    """A tensor that takes each element from the same place in an operand is that operand."""
    block, maps, sources = op.body.entry, op.maps, []
    if not op.results or block.first is not block.terminator:
        return None
    for value, map in zip(block.terminator.operands, maps[op.input_count :], strict=True):
        if value.owner is not block or maps[value.index] is not map or not map.is_permutation:
            return None
        sources.append(op.operands[value.index])
    pairs = [*zip(sources, op.result_types, strict=True)]
    if not all(isinstance(source.type, type(wanted)) for source, wanted in pairs):
        return None  # A scalar.
    return [cast_to(source, wanted, b) for source, wanted in pairs]


@canonical.on(Generic)
def drop_unused_input(op: Generic, b: Rewriter) -> Replacement:
    """Unless it alone gives the size of a loop."""
    block, maps = op.body.entry, op.indexing_maps
    for n, value in enumerate(op.ins if op.results else ()):
        if block.arguments[n].users:
            continue
        others = maps[:n] + maps[n + 1 :]
        if {index for map in others for index in map.results} >= {*maps[n].inputs}:
            op.inputs, op.indexing_maps = op.ins[:n] + op.ins[n + 1 :], others
            block.set_arguments(block.arguments[:n] + block.arguments[n + 1 :])
            b.released([value])
            return CHANGED
    return None


@canonical.on(tensor.Extract)
def extract_of_fill(op: tensor.Extract, b: Rewriter) -> Replacement:
    """fill(x)[i]  ->  x"""
    fill = op.tensor.producer(Fill)
    return fill.ins[0] if fill and fill.ins[0].type is op.out.type else None
