"""Which arguments a function may write to or reach outside of, and what its results refer to.

Each value that can refer to memory gets a set of origins, as the bits of an int. Each function
gets a summary in terms of its own arguments, which its callers translate. Sets only grow, so
repeating this until nothing changes covers loops and recursion. An op that does not state its
effects is taken to do the worst.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import reduce
from operator import or_

from minimlir.dialects import func, memref
from minimlir.ir import Op, SymbolTable, Value
from minimlir.ir.traits import ALLOCATE, FREE, NESTED_EFFECTS, REBASES, SHAPE_ONLY, WRITE
from minimlir.ir.types import element_type

from .facts import CONSTANT, ELSEWHERE, HEAP, STACK, VARIABLE, Summary, argument_bit
from .flow import conveyor, flows, references, refers


def summary_of_call(call: func.Call) -> Summary | None:
    callee = SymbolTable.around(call).get(call.callee)
    return summarize(callee) if isinstance(callee, func.Func) and not callee.body.is_empty else None


def summarize(function: func.Func, readers: Container[str] = ()) -> Summary:
    """`readers` are external functions that neither write through a pointer nor keep one."""
    symbols = SymbolTable.around(function)
    tracers = {function: _Tracer(function, symbols, readers)}
    pending = [function]
    while pending:
        for call in pending.pop().find(func.Call):
            callee = symbols[call.callee]
            if isinstance(callee, func.Func) and callee not in tracers and not callee.body.is_empty:
                tracers[callee] = _Tracer(callee, symbols, readers)
                pending.append(callee)
    summaries = {callee.sym_name: tracer.summary for callee, tracer in tracers.items()}
    while sum(tracer.advance(summaries) for tracer in reversed(tracers.values())):
        pass
    summary = tracers[function].summary
    return replace(
        summary,
        results=[*map(summary.resolved, summary.results)],
        written=summary.resolved(summary.written),
        exceeded=summary.resolved(summary.exceeded),
    )


class _Tracer:
    """The origins of the values of one function."""

    def __init__(self, function: func.Func, symbols: SymbolTable, readers: Container[str]) -> None:
        self.symbols, self.readers = symbols, readers
        self.flows = {op: [*flows(op)] for op in function.body.walk()}
        self.summary = Summary([0] * len(function.function_type.results))
        self.origins: dict[Value, int] = defaultdict(int)
        self.grew = False
        for argument in references(function.body.entry.arguments):
            self.origins[argument] = argument_bit(argument.index)

    def advance(self, summaries: dict[str, Summary]) -> bool:
        """Go over the ops once, and say whether anything was learnt."""
        before, self.grew = replace(self.summary), False
        for op in self.flows:
            if isinstance(op, func.Return):
                pairs = zip(op.values, self.summary.results, strict=True)
                self.summary.results = [self.origins[value] | known for value, known in pairs]
            elif isinstance(op, func.Call) and op.callee in summaries:
                self._call(op, summaries[op.callee])
            elif isinstance(op, memref.GetGlobal):
                is_constant = self.symbols[op.symbol].props["is_constant"]
                self._add(op.results, CONSTANT if is_constant else VARIABLE)
                self.summary.uses_kept_buffers |= refers(element_type(op.result.type))
            elif not (op.traits & SHAPE_ONLY or op.props.get("callee") in self.readers):
                self._follow(op)
        return self.grew or self.summary != before

    def _of(self, values: Iterable[Value]) -> int:
        return reduce(or_, (self.origins[value] for value in values), 0)

    def _add(self, values: Iterable[Value], origins: int) -> None:
        for value in references(values):
            self.grew |= bool(origins & ~self.origins[value])
            self.origins[value] |= origins

    def _call(self, op: func.Call, callee: Summary) -> None:
        def translated(origins: int) -> int:
            passed = (v for i, v in enumerate(op.operands) if origins & argument_bit(i))
            return origins % argument_bit(0) | self._of(passed)

        self.summary.written |= translated(callee.written)
        self.summary.escaped |= translated(callee.escaped)
        self.summary.exceeded |= translated(callee.exceeded)
        self.summary.uses_kept_buffers |= callee.uses_kept_buffers
        for result, origins in zip(op.results, callee.results, strict=True):
            self._add([result], translated(origins))

    def _follow(self, op: Op) -> None:
        """An operand that the op does not account for escapes, and such a result is anything."""
        summary, effects = self.summary, op.effects()
        passed = {source for source, _ in self.flows.get(conveyor(op), ())}
        used = [value for value in references(op.operands) if value not in passed]
        arguments = (
            each for region in op.regions if region.first for each in region.entry.arguments
        )
        made = {*references([*op.results, *arguments])}
        for source, target in self.flows[op]:
            self._add([target], self.origins[source])
            made.discard(target)
            if op.traits & REBASES and target.users:
                summary.exceeded |= self.origins[source]
        for effect, value in effects or ():
            if value in used:
                used.remove(value)
            if effect & WRITE:
                summary.written |= self.origins[value]
            if effect & FREE:  # A realloc may keep the buffer that it is given.
                self._add(op.results, self.origins[value])
            if effect & ALLOCATE:
                self._add([value], STACK if isinstance(op, memref.Alloca) else HEAP)
                made.discard(value)
        summary.escaped |= self._of(used)
        self._add(made, ELSEWHERE)
        is_output = not used and op.name.startswith(("vector.", "cf."))  # It prints or asserts.
        if effects is None and not op.traits & NESTED_EFFECTS and not is_output:
            summary.written |= ELSEWHERE
