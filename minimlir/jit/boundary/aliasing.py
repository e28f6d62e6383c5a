"""Which arguments a function may write to or reach outside of, and what its results refer to.

Each value that can refer to memory gets a set of origins, as the bits of an int. Each function
gets a summary in terms of its own arguments, which its callers translate. Sets only grow, so
repeating this until nothing changes covers loops and recursion. An op that does not state its
effects is taken to do the worst.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from minimlir.dialects import func, memref
from minimlir.ir import FunctionType, Op, SymbolTable, Type, Value, VectorType
from minimlir.ir.traits import ALLOCATE, READ, TERMINATOR, WRITE
from minimlir.ir.types import ComplexType, ScalarType, element_type
from minimlir.jit.exports import C_INTERFACE
from minimlir.jit.runtime.functions import READERS

# ELSEWHERE is what comes out of memory or from an integer: it may be anything that has escaped.
# CONSTANT and VARIABLE are the two kinds of global.
ELSEWHERE, CONSTANT, VARIABLE, HEAP, STACK = (1 << bit for bit in range(5))
_FIRST_ARGUMENT = 1 << 5


def argument_bit(position: int) -> int:
    return _FIRST_ARGUMENT << position


@dataclass
class Summary:
    results: list[int] = field(default_factory=list)
    written: int = 0
    escaped: int = 0
    """What is stored in memory, turned into an integer or given to unknown code."""
    exceeded: int = 0
    """What it may reach outside of, by giving the underlying buffer a layout of its own."""
    uses_kept_buffers: bool = False
    """Whether it uses a global that holds memrefs, which then are not the caller's to free."""

    def resolved(self, origins: int) -> int:
        return origins | self.escaped if origins & ELSEWHERE else origins


def summarize(function: func.Func) -> Summary:
    symbols = SymbolTable.around(function)
    flows = {function: _Flow(function, symbols)}
    pending = [function]
    while pending:
        for call in pending.pop().find(func.Call):
            callee = symbols[call.callee]
            if isinstance(callee, func.Func) and callee not in flows and not callee.body.is_empty:
                flows[callee] = _Flow(callee, symbols)
                pending.append(callee)
    summaries = {callee.sym_name: flow.summary for callee, flow in flows.items()}
    while sum(flow.advance(summaries) for flow in reversed(flows.values())):
        pass
    summary = flows[function].summary
    return replace(
        summary,
        results=[*map(summary.resolved, summary.results)],
        written=summary.resolved(summary.written),
        exceeded=summary.resolved(summary.exceeded),
    )


def _uses_whole_buffer(op: Op) -> bool:
    if isinstance(op, memref.ExtractStridedMetadata):
        return bool(op.base.users)
    return isinstance(op, memref.ReinterpretCast | memref.ByteView)


def _refers(type: Type) -> bool:
    if isinstance(type, VectorType):
        type = type.element
    return not isinstance(type, ScalarType | ComplexType | FunctionType)


def _references(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if _refers(value.type)]


class _Flow:
    """The origins of the values of one function."""

    def __init__(self, function: func.Func, symbols: SymbolTable) -> None:
        self.symbols = symbols
        self.ops = function.body.walk()
        self.summary = Summary([0] * len(function.function_type.results))
        self.origins: dict[Value, int] = defaultdict(int)
        self.grew = False
        for argument in _references(function.body.entry.arguments):
            self.origins[argument] = argument_bit(argument.index)

    def advance(self, summaries: dict[str, Summary]) -> bool:
        """Go over the ops once, and say whether anything was learnt."""
        before, self.grew = replace(self.summary), False
        for op in self.ops:
            if isinstance(op, func.Return):
                pairs = zip(op.values, self.summary.results, strict=True)
                self.summary.results = [self.origins[value] | known for value, known in pairs]
            elif isinstance(op, func.Call) and op.callee in summaries:
                self._call(op, summaries[op.callee])
            elif isinstance(op, func.Call):
                if op.callee not in READERS and C_INTERFACE + op.callee not in READERS:
                    self._unknown(op)
            elif op.successors:
                self._branch(op)
            elif op.regions:
                self._regions(op)
            elif not op.traits & TERMINATOR:
                self._plain(op)
        return self.grew or self.summary != before

    def _of(self, values: Iterable[Value]) -> int:
        return reduce(or_, (self.origins[value] for value in values), 0)

    def _add(self, values: Iterable[Value], origins: int) -> None:
        for value in _references(values):
            self.grew |= bool(origins & ~self.origins[value])
            self.origins[value] |= origins

    def _forward(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        """Values are handed on in order, where their numbers agree."""
        sources, targets = _references(sources), _references(targets)
        if len(sources) == len(targets):
            for source, target in zip(sources, targets, strict=True):
                self._add([target], self.origins[source])
        else:
            self._add(targets, self._of(sources))

    def _call(self, op: func.Call, callee: Summary) -> None:
        def translated(origins: int) -> int:
            passed = (v for i, v in enumerate(op.operands) if origins & argument_bit(i))
            return origins % _FIRST_ARGUMENT | self._of(passed)

        self.summary.written |= translated(callee.written)
        self.summary.escaped |= translated(callee.escaped)
        self.summary.exceeded |= translated(callee.exceeded)
        self.summary.uses_kept_buffers |= callee.uses_kept_buffers
        for result, origins in zip(op.results, callee.results, strict=True):
            self._add([result], translated(origins))

    def _unknown(self, op: Op) -> None:
        self.summary.escaped |= self._of(op.operands)
        self.summary.written |= ELSEWHERE
        self._add(op.results, ELSEWHERE)

    def _branch(self, op: Op) -> None:
        for edge, block in enumerate(op.successors):
            if (passed := op.passed(edge)) is None:
                self._add(block.arguments, self._of(op.operands))
            else:
                self._forward(passed, block.arguments)

    def _regions(self, op: Op) -> None:
        """Operands and yielded values may become region arguments and results."""
        ends = [block.last for region in op.regions for block in region if block.last]
        sources = [op.operands, *(end.operands for end in ends if not end.successors)]
        targets = [op.results, *(r.entry.arguments for r in op.regions if not r.is_empty)]
        if (effects := op.effects()) and not any(map(_references, targets)):
            self._access(op, effects)  # Its body sees numbers only.
        elif op.traits & TERMINATOR or effects:
            # It reduces or it accesses memory, so its values do not simply pass through.
            self.summary.escaped |= self._of(value for values in sources for value in values)
            self._add([value for values in targets for value in values], ELSEWHERE)
            self._add(op.parent.results if op.parent and op.traits & TERMINATOR else (), ELSEWHERE)
            self.summary.written |= self._of(v for e, v in effects or () if e & WRITE)
        elif any(map(_references, targets)):
            for source in sources:
                for target in targets:
                    self._forward(source, target)

    def _plain(self, op: Op) -> None:
        inputs, effects = _references(op.operands), op.effects()
        if isinstance(op, memref.Dim | memref.Rank | memref.Prefetch):
            return
        if isinstance(op, memref.Alias):
            self._add(op.results, self.origins[op.source])
            if _uses_whole_buffer(op):
                self.summary.exceeded |= self.origins[op.source]
        elif isinstance(op, memref.GetGlobal):
            is_constant = self.symbols[op.symbol].props["is_constant"]
            self._add(op.results, CONSTANT if is_constant else VARIABLE)
            self.summary.uses_kept_buffers |= _refers(element_type(op.result.type))
        elif effects is None:
            if inputs or not op.name.startswith(("vector.", "cf.")):  # Those print or assert.
                self._unknown(op)
        elif effects:
            self._access(op, effects)
        elif not _references(op.results):
            self.summary.escaped |= self._of(inputs)
        elif isinstance(op, memref.DistinctObjects):
            self._forward(inputs, op.results)
        else:
            self._add(op.results, self._of(inputs) if inputs else ELSEWHERE)

    def _access(self, op: Op, effects: Sequence[tuple[int, Value]]) -> None:
        stored = [*op.operands]
        for effect, value in effects:
            if value in stored:
                stored.remove(value)
            if effect & WRITE:
                self.summary.written |= self.origins[value]
            if effect & READ:
                self._add(op.results, ELSEWHERE)
            if effect & ALLOCATE:
                self._add([value], STACK if isinstance(op, memref.Alloca) else HEAP)
        if isinstance(op, memref.Realloc):  # It may keep the buffer that it is given.
            self._add(op.results, self.origins[op.source])
        self.summary.escaped |= self._of(stored)
