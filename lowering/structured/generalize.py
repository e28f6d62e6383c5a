"""Between a named op and a `linalg.generic` with the maps, iterators and body that it implies."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

from minimlir.dialects import linalg
from minimlir.dialects.linalg.named import Named
from minimlir.ir import Block, Builder, DenseAttr, Error, Op, Value
from minimlir.ir.effects import has_no_effects
from minimlir.ir.registry import OPS
from minimlir.ir.simplify import simplify
from minimlir.ir.traits import COMMUTATIVE
from minimlir.ir.types import I64, TensorType
from minimlir.rewrite import Patterns, Rewriter, apply_greedily

generalizations, _specializations = Patterns(), Patterns()
_MOST_OPS = 8  # No name implies a longer body.


@generalizations.on(linalg.Structured)
def generalize(op: linalg.Structured, b: Rewriter) -> Op | None:
    if isinstance(op, linalg.Generic):
        return None
    maps, iterators = tuple(op.maps), tuple(op.iterators)
    generic = linalg.Generic(op.ins, op.outs, maps, iterators, returns=op.result_types)
    generic.body.append(op.body.entry)
    return generic


def generalize_named_ops(root: Op) -> None:
    apply_greedily(root, generalizations)


def specialize_all(root: Op) -> None:
    apply_greedily(root, _specializations)


@_specializations.on(linalg.Generic)
def specialize(op: linalg.Generic, b: Rewriter) -> Op | None:
    body = op.body.entry.body
    if len(op.outs) != 1 or len(body) > _MOST_OPS or not all(map(has_no_effects, body)):
        return None
    for kind, props in _candidates(op):
        scratch = Block()
        with suppress(Error):  # Most do not even fit the operands.
            named = linalg.build_named(Builder(scratch), kind, op.ins, op.outs[0], **props)
            named.verify()
            if _meaning(named) == _meaning(op):
                return b.add(named)
        for each in scratch:
            each.erase()
    return None


def _candidates(op: linalg.Generic) -> Iterator[tuple[type[linalg.Structured], dict[str, Any]]]:
    """Gives each named op, with the properties that might make it equal to this one."""
    first, last, loops = op.maps[0].results, op.maps[-1].results, op.maps[0].inputs
    guesses: dict[str, Any] = {"indexing_maps": op.maps}
    for name, is_outer in ("strides", True), ("dilations", False):
        step = {loop: int((loop in last) == is_outer) for loop in loops}
        steps = [index.evaluate(step) for index in first if index not in loops]
        guesses[name] = DenseAttr.of(TensorType((len(steps),), I64), steps)
    for kind in (each for each in OPS.values() if issubclass(each, Named)):
        if kind not in (linalg.Contract, linalg.Elementwise) and kind.arity({}) == len(op.ins):
            own = {name: each for name, each in guesses.items() if name in kind.declaration.props}
            yield from [(kind, {}), (kind, own)] if own else [(kind, own)]
    yield linalg.Broadcast, {"dimensions": tuple(d for d, i in enumerate(last) if i not in first)}
    yield linalg.Transpose, {"permutation": tuple(first.index(i) for i in last if i in first)}


def _meaning(op: linalg.Structured) -> Hashable:
    """Gives the indices and the body in a form that the order of parallel loops does not affect,
    nor that of a commutative op's operands."""
    loops, block = op.maps[0].inputs, op.body.entry
    order = dict.fromkeys(index for index in (*op.maps[-1].results, *loops) if index in loops)
    renamed = dict(zip(order, loops, strict=True))
    indices = [simplify(index.replace(renamed)) for _, _, index, _ in op.axes()]
    terms: dict[Value | Op, Any] = {value: value.index for value in block.arguments}
    for inner in block:
        operands = [value.constant or terms.get(value, value) for value in inner.operands]
        inputs = frozenset(operands) if inner.traits & COMMUTATIVE else tuple(operands)
        term = type(inner), *inner.props.values(), *inner.result_types, inputs
        terms |= dict.fromkeys([inner, *inner.results], term)
    return *indices, terms[block.terminator]
