"""Vectorises a search for the best element, such as argmax, whose state seldom changes.

Each lane runs its iteration from the present state. If none would change it, nor would they one
after another, so they are skipped. Otherwise they run as written. So ties and NaNs come out as in
the source, whatever it compares.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from minimlir.dialects import arith, llvm, scf
from minimlir.dialects.scf import For
from minimlir.ir import I1, Builder, FloatType, IntegerType, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import accesses
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.builders.numbers import lift, minimum, value_of

from .widen import Widener, why_not_widened

_EXTREMES = tuple(op for kind, op in arith.RMW_OPS.items() if kind.startswith(("min", "max")))


def is_search(loop: For) -> bool:
    """Whether it only keeps or replaces what it carries, as comparisons with that decide."""
    if reductions(loop) is not None or any(access.writes for access in accesses(loop)):
        return False
    from_state = {*loop.carried}
    for op in loop.body.entry.body:
        if op.regions or not from_state.isdisjoint(op.operands):
            if op.regions or not is_pure(op):  # A lane may run from a state that it never has.
                return False
            from_state.update(op.results)
    for old, new in zip(loop.carried, loop.yielded, strict=True):
        chooses = isinstance(new.op, (arith.Select, *_EXTREMES))
        if not (new.op and chooses and old in new.op.operands[-2:]):
            return False
        if isinstance(new.op, arith.Select) and new.op.condition not in from_state:
            return False
    return not why_not_widened(loop)


def vectorize_search(loop: For, lanes: int) -> For:
    b = Builder().move_before(loop)

    def may_change(start: Value, state: Sequence[Value]) -> list[Value]:
        widener = Widener(loop, lanes, start, None, b)
        widener.bind(loop.carried, [*map(widener.splat, state)])
        widener.emit(loop.body.entry.body)
        # The source may select on poison, but nothing may branch on it.
        pairs = zip(loop.carried, loop.yielded, strict=True)
        masks = [b.emit(llvm.Freeze(_changes(old, new, widener))) for old, new in pairs]
        return [widener.any_lane(reduce(lambda x, y: b.emit(arith.OrI(x, y)), masks))]

    def chunk(start: Value, *state: Value) -> list[Value]:
        def as_written() -> list[Value]:
            copy = loop.clone()
            copy.lower, copy.upper, copy.inits = start, value_of(b, minimum(end, upper)), state
            return b.add(copy).results

        end, upper = lift(b, start) + lanes, lift(b, loop.upper)
        (must_run,) = scf.build_if(
            b,
            value_of(b, end <= upper),
            lambda: may_change(start, state),
            lambda: [b.constant(1, I1)],
        ).results
        return scf.build_if(b, must_run, as_written, lambda: state).results

    chunks = scf.build_for(b, loop.lower, loop.upper, b.constant(lanes), loop.inits, chunk)
    for old, new in zip(loop.results, chunks.results, strict=True):
        old.replace_uses(new)
    loop.erase()
    return chunks


def _changes(old: Value, new: Value, widener: Widener) -> Value:
    """A mask of the lanes in which `new` may differ from `old`."""
    if isinstance(new.op, arith.Select):
        condition = widener.wide(new.op.condition)
        return condition if new.op.if_false is old else widener.invert(condition)
    sides = widener.spread([old, new])
    if isinstance(old.type, FloatType):
        bits = widener.type(IntegerType(bit_width(old.type)))
        sides = [widener.b.emit(arith.Bitcast(side, returns=bits)) for side in sides]
    return widener.b.emit(arith.CmpI("ne", *sides))
