"""Makes each outermost parallel loop a function over a range of its iterations.

    if work >= threshold: parallel_for(@f.task, context, count, work, threads)
    else:                 @f.range(0, count, captures...)

`@f.task` reads the captures from the context, and calls `@f.range` for one chunk. Each chunk
leaves its part of a reduction in a slot of its own, and the caller combines them in order.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

from minimlir.dialects import arith, func, llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import (
    F64,
    I64,
    INDEX,
    Block,
    Builder,
    FunctionType,
    MemRefType,
    Op,
    SymbolTable,
    Type,
    Value,
)
from minimlir.ir.layout import product
from minimlir.ir.traits import ISOLATED
from minimlir.ir.verifier import types_of
from minimlir.lowering.analysis.reductions import Reduction, reductions
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.lowering.builders.numbers import lift, value_of
from minimlir.lowering.loops.captures import Captures
from minimlir.rewrite.regions import erase_built_in_vain

from .interface import MAX_CHUNKS, PARALLEL_FOR, THREAD_COUNT
from .legality import ParallelLoop, drop_promises, order_sensitive
from .ranges import run_range, shared_counts
from .work import estimate_work

_TASK = FunctionType((llvm.PTR, INDEX, INDEX, INDEX), ())
_PARALLEL_FOR = FunctionType((_TASK, llvm.PTR, INDEX, F64, I64), (INDEX,))


def outline_parallel(root: Op, *, threshold: int = 1 << 18) -> None:
    """`threshold` is the work, in simple ops, that repays waking the threads."""
    if not any(isinstance(op, ParallelLoop) for op in root.walk()):
        return
    serial, symbols_of = order_sensitive(root), cache(SymbolTable.around)
    for function in root.find(func.Func):
        pending = [*function.children()][::-1]
        while pending:
            op = pending.pop()
            loop = op if isinstance(op, ParallelLoop) and op.ranges and op not in serial else None
            found = reductions(loop) if loop else None
            if loop and found is not None and not any(each.is_ordered for each in found):
                assert function.parent
                _Outliner(loop, found, function, symbols_of(function.parent)).run(threshold)
            elif not op.traits & ISOLATED:
                pending += [*op.children()][::-1]


class _Outliner:
    def __init__(
        self, loop: ParallelLoop, found: list[Reduction], function: func.Func, symbols: SymbolTable
    ) -> None:
        self.loop, self.reductions, self.function, self.symbols = loop, found, function, symbols
        self.captures = Captures(loop)

    def run(self, threshold: int) -> None:
        loop, scratch = self.loop, Block()
        b = Builder(scratch, loop.loc)
        work = estimate_work(loop, b)
        can_be_passed = all(lower_type(each.type) for each in self.captures.passed + loop.results)
        if not can_be_passed or (isinstance(work, float) and work < threshold):
            for op in scratch:
                op.erase()
            return
        counts = shared_counts(loop, b)
        count = value_of(b, product(counts))
        # The estimate runs arithmetic that the program may not, and that may give poison.
        work = b.constant(work, F64) if isinstance(work, float) else b.emit(llvm.Freeze(work))
        is_worth = b.emit(arith.CmpF("oge", work, b.constant(threshold, F64)))
        body = self.range_function(len(counts))
        arguments = [b.constant(0), count, *loop.inits, *self.captures.passed]
        choice = scf.build_if(
            b,
            is_worth,
            partial(self.share_out, body, count, work, b),
            partial(_call, body, arguments, b),
        )
        erase_built_in_vain([op for op in scratch if op is not choice])
        for op in [*scratch]:
            loop.block.insert(op, loop)
        for old, new in zip(loop.results, choice.results, strict=True):
            old.replace_uses(new)
        loop.erase()

    def new_function(self, role: str, type: FunctionType) -> func.Func:
        name = self.symbols.unused_name(f"{self.function.sym_name}.{role}")
        self.symbols[name] = function = func.Func(name, type, "private")
        self.function.block.insert(function, self.function).loc = self.loop.loc
        return function

    def range_function(self, rank: int) -> func.Func:
        """`(begin, end, totals..., captures...) -> totals`, with the one copy of the body."""
        passed, results = self.captures.passed, tuple(self.loop.result_types)
        type = FunctionType((INDEX, INDEX, *results, *types_of(passed)), results)
        function = self.new_function("range", type)
        function.no_inline = True
        for reduction in self.reductions:
            drop_promises(reduction)
        b, loop = self.captures.enter(function)
        assert isinstance(loop, ParallelLoop)
        begin, end, *inits = function.body.entry.arguments[: 2 + len(results)]
        totals = run_range(loop, rank, lift(b, begin), lift(b, end), inits, b)
        b.add(func.Return(totals))
        erase_built_in_vain(function.body.walk())
        return function

    def share_out(self, body: func.Func, count: Value, work: Value, b: Builder) -> list[Value]:
        entry = self.function.body.entry
        with b.at(entry, entry.first):  # Anywhere else, a loop around would fill the stack.
            types = [MemRefType((MAX_CHUNKS,), type) for type in self.loop.result_types]
            slots = [b.emit(memref.Alloca(returns=type)) for type in types]
            fields = [*slots, *self.captures.passed]
            layout = llvm.StructType(tuple(_lowered(field.type) for field in fields))
            context = b.emit(llvm.Alloca(b.constant(1, I64), layout))
        for position, field in enumerate(fields):
            value = _cast(field, _lowered(field.type), b)
            b.add(llvm.Store(value, _field(context, layout, position, b)))
        name = self.task_function(body, layout, types_of(fields)).sym_name
        task = b.emit(func.Constant(name, returns=_TASK))
        runtime = self.declare_runtime()
        threads = b.emit(llvm.Load(b.emit(llvm.AddressOf(THREAD_COUNT)), returns=I64))
        (chunks,) = _call(runtime, [task, context, count, work, threads], b)
        return self.combine(slots, chunks, b) if slots else []

    def task_function(self, body: func.Func, layout: Type, types: Sequence[Type]) -> func.Func:
        function = self.new_function("task", _TASK)
        b = Builder(function.body.append(Block(_TASK.inputs)), function.loc)
        context, begin, end, chunk = function.body.entry.arguments
        fields = []
        for position, type in enumerate(types):
            value = b.emit(llvm.Load(_field(context, layout, position, b), returns=_lowered(type)))
            fields.append(_cast(value, type, b))
        seeds = [b.constant(each.identity(each.term.type)) for each in self.reductions]
        parts = _call(body, [begin, end, *seeds, *fields[len(seeds) :]], b)
        for part, slots in zip(parts, fields, strict=False):
            b.add(memref.Store(part, slots, [chunk]))
        b.add(func.Return())
        return function

    def combine(self, slots: list[Value], chunks: Value, b: Builder) -> list[Value]:
        def add_chunk(chunk: Value, *totals: Value) -> list[Value]:
            return [
                b.emit(reduction.combiner(total, b.emit(memref.Load(parts, [chunk]))))
                for reduction, total, parts in zip(self.reductions, totals, slots, strict=True)
            ]

        zero, one = b.constant(0), b.constant(1)
        return scf.build_for(b, zero, chunks, one, self.loop.inits, add_chunk).results

    def declare_runtime(self) -> func.Func:
        if PARALLEL_FOR not in self.symbols and THREAD_COUNT not in self.symbols:
            self.symbols.add(llvm.Global(THREAD_COUNT, I64, None, True))
            self.symbols.add(func.Func(PARALLEL_FOR, _PARALLEL_FOR, "private"))
        found = self.symbols.get(PARALLEL_FOR)
        if not (isinstance(found, func.Func) and found.function_type is _PARALLEL_FOR):
            raise self.loop.error(f"needs the names @{PARALLEL_FOR} and @{THREAD_COUNT} to be free")
        return found


def _call(function: func.Func, arguments: Sequence[Value], b: Builder) -> list[Value]:
    types = function.function_type.results
    return b.add(func.Call(function.sym_name, arguments, returns=types)).results


def _lowered(type: Type) -> Type:
    lowered = lower_type(type)
    assert lowered
    return lowered


def _cast(value: Value, type: Type, b: Builder) -> Value:
    return b.fold(UnrealizedCast([value], returns=type))


def _field(context: Value, layout: Type, position: int, b: Builder) -> Value:
    return b.emit(llvm.GetElementPtr.of(context, layout, [0, position]))
