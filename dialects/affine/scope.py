"""Which values may be the dimensions and the symbols of an affine map.

A symbol does not change while the loops of its function run. A dimension may also follow them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minimlir.ir import I1, INDEX, MemRefType, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.memo import remembered
from minimlir.ir.traits import AFFINE_SCOPE, PURE

_AFFINE_FUNCTIONS = ("affine.apply", "affine.linearize_index", "affine.delinearize_index")
_SIZED = ("memref.alloc", "memref.view", "memref.subview")
_CAST = "builtin.unrealized_conversion_cast"
Premises = Sequence[Value] | None
"""The values that must qualify for a value to; None if it cannot."""
Rule = Callable[[Value], Premises]


def is_symbol(value: Value) -> bool:
    return _holds(value, _symbol_premises)


def is_dim(value: Value) -> bool:
    return _holds(value, _dim_premises)


def may_be_symbol(value: Value) -> bool:
    """Of `affine.apply`, which takes any index there but one that follows an affine loop."""
    return is_symbol(value) or not is_dim(value)


def is_induction_variable(value: Value) -> bool:
    loop = None if value.op else value.block.parent
    if loop is None:
        return False
    return loop.name == "affine.parallel" or (loop.name == "affine.for" and value.index == 0)


def _holds(value: Value, rule: Rule) -> bool:
    """A search through the premises, which remembers its verdict on each value that it meets."""
    blamed: dict[Value, Value | None] = remembered(rule, dict)  # None where the rule holds.
    path: dict[Value | None, Iterator[Value]] = {None: iter([value])}
    while path:
        premise = next(next(reversed(path.values())), None)
        if premise is None:
            if settled := path.popitem()[0]:
                blamed[settled] = None
        elif premise not in path and blamed.get(premise, premise) is not None:
            # A rewrite may have cleared the value that was to blame, or taken it out of use.
            culprit = blamed.get(premise)
            is_guilty = culprit and culprit.users and _premises(culprit, rule) is None
            if is_guilty or (needed := _premises(premise, rule)) is None:
                blamed.update(dict.fromkeys(filter(None, path), culprit if is_guilty else premise))
                return False
            path[premise] = iter(needed)
    return True


def _premises(value: Value, rule: Rule) -> Premises:
    # An i1 counts so that a symbol stays one when `--arith-expand` computes it by a select.
    if value.type not in (INDEX, I1):
        return None
    if value.op and value.op.name == _CAST:
        return ()  # A partial lowering has computed it in another dialect, where it was fit.
    try:
        return () if is_top_level(value) else rule(value)
    except (AttributeError, LookupError, StopIteration, ValueError):
        return None  # Its op is malformed, and stands later: the verifier has not yet got there.


def is_top_level(value: Value) -> bool:
    parent = value.block.parent
    return parent is not None and bool(parent.traits & AFFINE_SCOPE)


def _dim_premises(value: Value) -> Premises:
    if value.op and value.op.name in _AFFINE_FUNCTIONS:
        return value.op.operands
    return () if is_induction_variable(value) or is_symbol(value) else None


def _symbol_premises(value: Value) -> Premises:
    op = value.op
    if op and op.name == "memref.dim" and len(op.operands) == 2:
        return _size_premises(op.operands[0], op.operands[1].as_int)
    # What an affine op computes from symbols is one, even if it divides and so may not be moved.
    is_affine = op and op.name.startswith("affine.") and op.traits & PURE == PURE
    return op.operands if op and (is_affine or is_pure(op)) else None


def _size_premises(memref: Value, dim: int | None) -> Premises:
    if is_top_level(memref):
        return ()
    maker: Any = memref.op
    seen = set()  # Unreachable casts may form a cycle.
    while maker and maker.name == "memref.cast" and maker not in seen:
        if not isinstance(maker.source.type, MemRefType):
            return None
        seen.add(maker)
        memref, maker = maker.source, maker.source.op
    if not maker or maker.name not in _SIZED or dim is None or dim not in range(memref.type.rank):
        return None
    if isinstance(memref.type.shape[dim], int):
        return ()
    dropped = getattr(maker, "dropped", ())
    size = [each for d, each in enumerate(maker.sizes) if d not in dropped][dim]
    return [size] if isinstance(size, Value) else ()
