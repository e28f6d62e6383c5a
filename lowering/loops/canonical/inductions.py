"""Induction variable substitution: a carried `p += stride` becomes a function of the counter.

for i in l..u: use(p); p += s     ->     for i in l..u: use(p + (i - l) * s);  p += (u - l) * s
"""

from __future__ import annotations

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Builder, Type, Value
from minimlir.ir.types import IntegerLike, bit_width
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import Index, lift, value_of

_MOST_INCREMENTS = 8
_SHORT_STEPS = range(1, 1 << 16)
"""With these, the distance from the lower bound cannot wrap before time runs out."""
_Increments = list[tuple[type[arith.AddI | arith.SubI], Value]]


def fits_index(type: Type) -> bool:
    """Whether it is a scalar integer, other than a flag, that `index` can hold."""
    return isinstance(type, IntegerLike) and 1 < type.width <= INDEX.width


def substitute_inductions(loop: For) -> bool:
    """Replace each secondary induction variable. Gives whether there was one."""
    type = loop.lower.type
    if not fits_index(type) or (loop.unsigned and bit_width(type) == INDEX.width):
        return False
    is_changed = False
    for n, (carried, init) in enumerate(zip(loop.carried, loop.inits, strict=True)):
        if increments := _increments(loop, carried, loop.yielded[n]):
            end, b = loop.body.entry.terminator, Builder().move_before(loop)
            lower, upper, step = (_as_index(b, loop, each) for each in loop.operands[:3])
            last = _advanced(b, init, increments, count_trips(b, (lower, upper, step)))
            loop.results[n].replace_uses(last)
            b.move_to(loop.body.entry, loop.body.entry.first)
            distance = b.fold(arith.SubI(_as_index(b, loop, loop.induction), lower))
            divide = arith.FloorDivSI if (step.as_int or 0) in _SHORT_STEPS else arith.DivUI
            done = lift(b, b.fold(divide(distance, step)))
            carried.replace_uses(_advanced(b, init, increments, done))
            end.set_operands([*end.operands[:n], carried, *end.operands[n + 1 :]])
            is_changed = True
    return is_changed


def _increments(loop: For, carried: Value, yielded: Value) -> _Increments:
    """The invariants that an iteration adds or subtracts, if that is all it does to the value."""
    found: _Increments = []
    while fits_index(carried.type) and yielded is not carried and len(found) < _MOST_INCREMENTS:
        if not isinstance(op := yielded.op, arith.AddI | arith.SubI):
            break
        yielded, amount = op.operands
        if isinstance(op, arith.AddI) and loop.contains(amount):
            yielded, amount = amount, yielded
        if loop.contains(amount):
            return []
        found.append((type(op), amount))
    return found if yielded is carried else []


def _as_index(b: Builder, loop: For, value: Value) -> Value:
    cast = arith.IndexCastUI if loop.unsigned else arith.IndexCast
    return value if value.type is INDEX else b.fold(cast(value, returns=INDEX))


def _advanced(b: Builder, start: Value, increments: _Increments, iterations: Index) -> Value:
    """It wraps as the repeated sum would."""
    count = value_of(b, iterations)
    if start.type is not INDEX:
        count = b.fold(arith.IndexCast(count, returns=start.type))
    for operator, amount in increments:
        start = b.fold(operator(start, b.fold(arith.MulI(count, amount))))
    return start
