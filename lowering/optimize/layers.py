"""Outlines a model's layers while they are linalg ops, so that equal ones are optimised once.

A layer runs from one product to the next. No fusion is lost, since two products never fuse.
"""

from __future__ import annotations

from collections.abc import Container

from minimlir.dialects import func, linalg, memref, scf
from minimlir.ir import Block, Op, SymbolTable
from minimlir.ir.attributes import UNIT
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.flow import references, viewed
from minimlir.lowering.loops.outlining import LAYER, Outliner, may_fail
from minimlir.lowering.structured.generics import has_reduction
from minimlir.rewrite import Rewriter

_FEWEST_PRODUCTS = 12


def outline_layers(root: Op, *, remarks: bool = False) -> None:
    for function in root.find(func.Func):
        if function.parent and sum(map(_is_product, function.children())) >= _FEWEST_PRODUCTS:
            outliner = Outliner(SymbolTable(function.parent), remarks)
            for ops in filter(None, _layers(function.body.entry)):
                if made := outliner.move(_enclose(ops), function):
                    made.attrs = {LAYER: UNIT}


def _is_product(op: Op) -> bool:
    """Whether it reduces two inputs, of which the second is no part of the first; or is a chain."""
    if not isinstance(op, linalg.Structured):
        return isinstance(op, scf.Forall)
    is_binary = has_reduction(op) and op.input_count == 2
    return is_binary and not {*op.maps[1].results} <= {*op.maps[0].results}


def _can_move(op: Op) -> bool:
    """A function would not know that sizes are equal, and a shared one names only one line."""
    is_nest = isinstance(op, linalg.Structured | memref.Copy | scf.Forall) and not op.results
    is_static = is_nest and all(each.type.is_static for each in references(op.operands))
    return is_static and not any(map(may_fail, op.walk()))


def _layers(block: Block) -> list[list[Op]]:
    layers: list[list[Op]] = [[]]
    for op in block:
        if _can_move(op):
            if _is_product(op):  # It takes along the op that gives its result a first value.
                last = layers[-1][-1:]
                is_start = last and viewed(last[0].operands[-1]) in map(viewed, op.operands[-1:])
                layers.append([layers[-1].pop()] if is_start else [])
            layers[-1].append(op)
        elif not (is_pure(op) or isinstance(op, memref.Alloc | memref.Dealloc)):
            layers.append([])
    return layers


def _enclose(ops: list[Op]) -> Op:
    """Gathers the ops in a region, with the buffers that only they use, which fusion may shrink."""
    b = Rewriter().move_after(ops[-1])
    b.loc = ops[0].loc
    layer, between = b.add(scf.ExecuteRegion(returns=())), [ops[0]]
    while (op := between[-1].next) and op is not layer:
        between.append(op)
    for op in between:
        if isinstance(op, memref.Dealloc):
            b.add(op)
    inside = dict.fromkeys(each for op in ops for each in op.walk())
    buffers = dict.fromkeys(viewed(x) for op in inside for x in references(op.operands))
    lives = [life for x in buffers if (life := _private_life(x.op, inside, layer.block))]
    b.move_to(layer.body.append(Block()))
    for op in (*(x for life in lives for x in life[:-1]), *ops, *(life[-1] for life in lives)):
        b.add(op)
    b.add(scf.Yield([]))
    return layer


def _private_life(op: Op | None, users: Container[Op], block: Block) -> list[Op]:
    """Gives an allocation, its views and its deallocation, if nothing else uses it but `users`."""
    if not isinstance(op, memref.Alloc) or op.operands or op.block is not block:
        return []
    views, others = list[Op]([op]), list[Op]()
    for view in views:
        for user in (each for each in view.result.users if each not in users):
            is_view = isinstance(user, memref.Alias) and user.result.users
            (views if is_view else others).append(user)
    is_private = [(type(each), each.block) for each in others] == [(memref.Dealloc, block)]
    return views + others if is_private else []
