"""`--widen-counters`: computes loop counters and subscripts in `index`, as the analyses expect.

    index_cast(i * n + j)   ->   index_cast(i) * index_cast(n) + index_cast(j)

That holds where the narrow result does not wrap. A flag may promise so, or interval arithmetic may
show it: with constants now, or else in a test before the nest, with a copy for when it fails.
"""

from __future__ import annotations

from minimlir.dialects import arith, scf
from minimlir.dialects.arith.casts import limits_of
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Builder, Op, Value
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.nests import MAX_DEPTH, loop_of, nests
from minimlir.lowering.builders.ranges import Range, Ranges, TestedRanges
from minimlir.lowering.builders.versions import version
from minimlir.lowering.cleanup.tidy import function_of, tidy
from minimlir.rewrite.passes import UNCHANGED, Outcome

from .inductions import fits_index, substitute_inductions

_DEEPEST = 32
"""Further back along a chain of values, it looks no more."""
_MODULAR = arith.AddI, arith.SubI, arith.MulI, arith.ShLI
"""The low bits of the result depend only on the low bits of the operands."""
_SIGNED = arith.MinSI, arith.MaxSI, arith.DivSI, arith.FloorDivSI, arith.CeilDivSI, arith.RemSI
_EXACT: dict[bool, dict[type[Op], type[arith.Binary]]] = {
    True: {kind: kind for kind in _SIGNED},
    False: {arith.MinUI: arith.MinSI, arith.MaxUI: arith.MaxSI, arith.DivUI: arith.FloorDivSI},
}
"""By signedness, the ops that cannot wrap, and what gives the same number in `index`."""
_CASTS = arith.Extension, arith.TruncI, arith.IndexConversion


def widen_counters(root: Op) -> Outcome:
    loops, changed = root.find(For), list[Op]()
    for _ in range(MAX_DEPTH):  # What an inner loop adds up to may be an outer one's increment.
        if not (functions := [function_of(x) for x in loops if substitute_inductions(x)]):
            break
        tidy(functions)
        loops, changed = root.find(For), changed + functions
    widening = _Widening(loops)
    for op in root.walk() if loops else ():
        if widening.rewrite(op):
            changed.append(function_of(op))
    if widening.unproven or any(loop.unsigned for loop in loops):
        changed += [function_of(nest) for nest in nests(root) if widening.version(nest)]
    tidy(changed)
    return None if changed else UNCHANGED


def _is_narrow(value: Value) -> bool:
    return value.type is not INDEX and fits_index(value.type)


def _after(value: Value) -> Builder:
    if value.op:
        return Builder().move_after(value.op)
    return Builder().move_before(value.block.first or value.block.terminator)


class _Widening:
    def __init__(self, loops: list[For]) -> None:
        self.bounds = {bound for loop in loops for bound in loop.operands[:2]}
        self.wide: dict[tuple[Value, bool], Value] = {}
        """Each narrow value as an index, when it is read as signed or as unsigned."""
        self.limits: dict[Value, Range] = {}
        """What the narrow types say of the casts and the counters."""
        self.unproven: dict[Value, Value] = {}
        """For a cast of arithmetic that may wrap, the index that it equals if that is in range."""
        self.known = Ranges(self.limits)

    def rewrite(self, op: Op) -> bool:
        """Widen a loop's counter, a cast to index, or the comparisons of a condition."""
        if isinstance(op, For) and _is_narrow(op.lower):
            self._counter(op)
            return True
        if isinstance(op, arith.IndexConversion) and _is_narrow(op.source):
            if is_computed := isinstance(op.source.op, (*_MODULAR, *_EXACT[op.signed], *_CASTS)):
                op.out.replace_uses(self.widened(op.source, op.signed))
            return is_computed
        return isinstance(op, scf.If) and self._condition(op.condition)

    def _counter(self, loop: For) -> None:
        index, type, signed = loop.induction, loop.lower.type, not loop.unsigned
        loop.set_operands([*(self.widened(x, signed) for x in loop.operands[:3]), *loop.inits])
        index.type = INDEX
        narrow = _after(index).add(arith.IndexCast(index, returns=type))
        index.replace_uses(narrow.out, lambda user: user is not narrow)
        if bit_width(type) < INDEX.width:
            lowest, highest = limits_of(type, signed)
            self.limits[index], loop.unsigned = (lowest, highest - 1), False
        self.wide[narrow.out, signed] = index

    def _condition(self, flag: Value) -> bool:
        pending, is_changed = [flag], False
        for op in (each.op for each in pending):
            if isinstance(op, arith.AndI | arith.OrI | arith.XOrI) and len(pending) < _DEEPEST:
                pending += op.operands
            elif isinstance(op, arith.CmpI) and _is_narrow(op.lhs) and self._is_about_counters(op):
                signed = not op.predicate.startswith("u")
                if bit_width(op.lhs.type) < INDEX.width:
                    op.predicate = op.predicate.replace("u", "s")
                op.set_operands([self.widened(each, signed) for each in op.operands])
                is_changed = True
        return is_changed

    def _is_about_counters(self, comparison: Op) -> bool:
        """Whether it depends on a counter or a bound. Data stays narrow, which suits vectors."""
        pending = [*comparison.operands]
        for value in pending:
            if value.constant:
                continue
            if loop_of(value) or value in self.bounds:
                return True
            if isinstance(value.op, _MODULAR + _CASTS) and len(pending) < _DEEPEST:
                pending += value.op.operands
        return False

    def widened(self, value: Value, signed: bool, depth: int = 0) -> Value:
        """The value as an index. It is built where the value is, so it reaches all its users."""
        signed = signed or bit_width(value.type) == INDEX.width
        if value.type is not INDEX and (value, signed) not in self.wide:
            self.wide[value, signed] = self._build(value, signed, depth + 1)
        return self.wide.get((value, signed), value)

    def _build(self, value: Value, signed: bool, depth: int) -> Value:
        op, limits = value.op if depth < _DEEPEST else None, limits_of(value.type, signed)
        b, wide = _after(value), None
        flag = "nsw" if signed else "nuw"
        is_exact = isinstance(op, arith.Overflowing) and flag in op.overflow
        if isinstance(op, _CASTS) and fits_index(op.source.type):
            extends = isinstance(op, arith.Extension)
            wide = self.widened(op.source, op.signed if extends else signed, depth)
            is_exact |= extends and (signed or not op.signed)
        elif op and (kind := _EXACT[signed].get(type(op))):
            return b.fold(kind(*(self.widened(each, signed, depth) for each in op.operands)))
        elif isinstance(op, _MODULAR):
            wide = self._modular(b, op, signed, is_exact, depth)
        if wide and (is_exact or bit_width(value.type) == INDEX.width):
            return wide
        found = wide and self.known.of(wide)
        if wide and found and limits[0] <= found[0] and found[1] <= limits[1]:
            return wide
        cast = b.fold((arith.IndexCast if signed else arith.IndexCastUI)(value, returns=INDEX))
        self.limits[cast] = limits
        if wide and cast is not wide:
            self.unproven[cast] = wide
        return cast

    def _modular(
        self, b: Builder, op: arith.Binary, signed: bool, is_exact: bool, depth: int
    ) -> Value | None:
        """An index that has the low bits of the op's result."""
        kind: type[arith.Binary] = type(op)
        known = op.rhs.as_int
        if isinstance(op, arith.ShLI):
            if known is None or not 0 <= known < bit_width(op.out.type) - 1:
                return None
            kind, known = arith.MulI, 1 << known
        elif is_exact and not signed:
            known = None  # Only a sum that may wrap adds -1 as -1.
        rhs = self.widened(op.rhs, signed, depth) if known is None else b.constant(known)
        return b.fold(kind(self.widened(op.lhs, signed, depth), rhs))

    def version(self, nest: For) -> bool:
        """Widen the rest behind a test that no cast wraps and no unsigned bound is huge."""
        previous, ranges = nest.prev, TestedRanges(nest, self.unproven)
        casts = [x for op in nest.walk() for x in op.results if x in self.unproven and x.users]
        loops = [x for x in nest.find(For) if x.unsigned and ranges.of(x.induction)]
        if not (casts := [*filter(ranges.of, casts)]) and not loops:
            return nest.prev is not previous  # Then there is a part of a test to tidy away.
        version(nest, ranges.test())
        for cast in reversed(casts):
            cast.replace_uses(self.unproven[cast])
        for loop in loops:
            loop.unsigned = False
        return True
