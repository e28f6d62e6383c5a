"""Has long-running code poll for an interrupt. It runs after the optimiser, so hinders no nest.

Each function has a budget of ops, which stays in a register. A loop is charged to it before it
starts, or else an iteration or a strip of iterations at a time. When the budget is spent, the code
calls the runtime, which looks at the clock. A nest of known, modest work has no test at all.
"""

from __future__ import annotations

from functools import cache

from minimlir.dialects import arith, llvm, memref, scf
from minimlir.ir import I64, INDEX, Block, MemRefType, Op, SymbolTable, Value, VectorType
from minimlir.ir.layout import product
from minimlir.ir.traits import LOOP, READ, WRITE
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.calls import callees_first, uses_among_functions
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import at_most, bounds, counts_by_one, is_rectangular
from minimlir.lowering.builders.loops import as_nest
from minimlir.lowering.builders.numbers import Index, lift, maximum, value_of
from minimlir.rewrite import Rewriter

from .ops import CHARGE, PREFIX
from .stack import CALLS

_BUDGET = 1 << 18
_LONG = 1 << 22
"""So many ops may run with no poll: a fifth of a second, even if each misses the cache."""
_LIGHT = 1 << 7
"""A loop with a body of fewer ops passes through any array about as quickly as a copy does."""
_MATH_FUNCTION, _LEAST_CHARGE = 32, 16


def add_polls(module: Op, *, optimizes: bool = False) -> None:
    symbols, costs = SymbolTable(module), dict[Op, int]()
    order, _ = callees_first(uses_among_functions(module))
    for function in *order, *(op for op in module.children() if isinstance(op, llvm.Func)):
        if not function.props["sym_name"].startswith(PREFIX) and not function.regions[0].is_empty:
            costs[function] = _Poller(function, symbols, costs, optimizes).run()


class _Poller:
    """A cost is how many ops may run that have not been charged."""

    def __init__(
        self, function: Op, symbols: SymbolTable, costs: dict[Op, int], knows_strides: bool
    ) -> None:
        self.function, self.symbols, self.costs = function, symbols, costs
        self.knows_strides, self.b = knows_strides, Rewriter()
        self.charging: set[Block] = set()
        """The blocks that charge something whenever they run."""
        self.budget = cache(self._new_budget)

    def run(self) -> int:
        """Gives the cost of a call."""
        for op in self.function.walk():
            if isinstance(op, scf.Parallel | scf.Forall):
                self.b.replace(op, as_nest(op, self.b.move_before(op)))
        costs: dict[Op, int] = {}
        for op in [*self.function.walk_inside_out()]:
            inside = sum(self._region(op, number, costs) for number in range(len(op.regions)))
            costs[op] = self._loop(op, inside + 1) if op.traits & LOOP else inside + self._own(op)
        return costs[self.function] + _BUDGET * bool(self.charging)

    def _region(self, op: Op, number: int, costs: dict[Op, int]) -> int:
        total, seen = 0, set[Block]()
        for block in op.regions[number]:
            seen.add(block)
            for inner in block:
                total += costs.get(inner, 0)
                if total >= _LONG and inner.next:
                    self._charge(total, self.b.move_after(inner))
                    total = 0
            # Every cycle has a branch to a block that is no later in the region.
            if not seen.isdisjoint(block.successors):
                self._charge(total, self.b.move_before(block.terminator))
        return total

    def _own(self, op: Op) -> int:
        if isinstance(op, CALLS):
            name = op.props.get("callee") or ""
            if name.startswith(PREFIX):
                return 1
            return self.costs.get(self.symbols.get(name) or op, _LONG) if name else _LONG
        if isinstance(op, memref.Copy):
            type, b = op.source.type, self.b.move_before(op)
            if not isinstance(type, MemRefType) or type.is_static:
                return min(type.size, _LONG) if isinstance(type, MemRefType) else _LONG
            sizes = (b.fold(memref.Dim(op.source, b.constant(dim))) for dim in range(type.rank))
            self._charge(product([lift(b, size) for size in sizes]) + _LEAST_CHARGE, b)
        if op.name.startswith("math."):
            type = op.results[0].type
            return _MATH_FUNCTION * (type.size if isinstance(type, VectorType) else 1)
        return 1

    def _loop(self, loop: Op, body: int) -> int:
        block, b = loop.regions[0].entry, self.b
        trips = at_most(loop) if isinstance(loop, scf.For) else None
        if isinstance(loop, scf.For) and trips is not None and trips * body < _LONG:
            if loop.trip_count is not None or trips * body < _BUDGET // _LEAST_CHARGE:
                return trips * body + 1
            self._charge_ahead(loop, body)  # Its limit may be far above its count.
            return body
        step = (loop.step.as_int or 0) if isinstance(loop, scf.For) else 0
        if block in self.charging and body < _LIGHT * _LEAST_CHARGE:
            return body
        if not isinstance(loop, scf.For) or step <= 0 or any(map(_is_loop, loop.body.walk())):
            self._charge(body, b.move_to(block, block.first))
        elif body < _LIGHT and any(map(_is_loop, loop.ancestors())) and self._sweeps_array(loop):
            self._charge_ahead(loop, body)
        elif (length := _LONG // body * step) < 2 ** (bit_width(loop.step.type) - 1):
            self._run_in_strips(loop, max(length, step), body)
        else:
            self._charge(body, b.move_to(block, block.first))
        return body

    def _charge_ahead(self, loop: scf.For, body: int) -> None:
        """Where it can, charge ahead of a whole reduction, whose sums then stay in registers."""
        loops = [loop]
        while isinstance(outer := loops[0].parent, scf.For) and self._sweep_box([outer, *loops]):
            self.charging.add(outer.body.entry)
            loops.insert(0, outer)
        b = self.b.move_before(_earliest_place(loops))
        spans = (maximum(lift(b, each.upper) - lift(b, each.lower), 1) for each in loops)
        self._charge(product([*spans, -(-body // (loop.step.as_int or 1))]) + _LEAST_CHARGE, b)

    def _sweep_box(self, loops: list[scf.For]) -> bool:
        """Whether reductions each move one load along a dimension of their own."""
        if not (self.knows_strides and all(x.inits and counts_by_one(x) for x in loops)):
            return False
        for load in loops[-1].find(memref.Load) if is_rectangular(loops[0], loops) else ():
            axes = zip(map(Linear.of, load.indices), load.memref.type.known.strides, strict=False)
            movers = ([x for x in loops if at[x.induction]] for at, by in axes if self._moves(by))
            if load.parent is loops[-1] and {x[0] for x in movers if len(x) == 1} == {*loops}:
                return True
        return False

    def _sweeps_array(self, loop: scf.For) -> bool:
        """Whether each iteration touches a new element, so that memory bounds their number."""
        if loop.lower.type is not INDEX:
            return False
        for op in loop.body.entry:
            for effect, buffer in op.effects() or ():
                if effect & (READ | WRITE) and isinstance(type := buffer.type, MemRefType):
                    view = buffer.producer(memref.ReinterpretCast)
                    indices = zip(getattr(op, "indices", ()), type.known.strides, strict=False)
                    moving = [i for i, stride in indices if self._moves(stride)]
                    moving += view.offsets if view else ()
                    if any(Linear.of(each)[loop.induction] for each in moving):
                        return True
        return False

    def _moves(self, stride: object) -> bool:
        """A variant's types state each stride that is 0."""
        return bool(stride) if isinstance(stride, int) else self.knows_strides

    def _new_budget(self) -> Value:
        b, entry = self.b, self.function.regions[0].entry
        if CHARGE not in self.symbols:
            self.symbols.add(llvm.Func(CHARGE, llvm.FuncType(llvm.VOID, (llvm.PTR, I64, I64))))
        with b.at(entry, entry.first):
            budget = b.emit(llvm.Alloca(b.constant(1, I64), I64))
            b.add(llvm.Store(b.constant(_BUDGET, I64), budget))
        return budget

    def _charge(self, work: Index, b: Rewriter) -> None:
        if isinstance(work, int):
            amount = b.constant(work + _LEAST_CHARGE, I64)
        else:
            amount = b.emit(arith.IndexCast(value_of(b, work), returns=I64))
        budget = self.budget()
        b.add(llvm.Call(CHARGE, [budget, amount, b.constant(_BUDGET, I64)], returns=()))
        self.charging.add(b.block)

    def _run_in_strips(self, loop: scf.For, length: int, body: int) -> None:
        """The loop itself gets no test, so LLVM can still unroll and vectorise it."""
        b, upper, results = self.b.move_after(loop), loop.upper, loop.results
        users = [set(result.users) for result in results]

        def is_unfinished(start: Value, *_: Value) -> Value:
            return b.emit(arith.CmpI("ult" if loop.unsigned else "slt", start, upper))

        def run_strip(start: Value, *carried: Value) -> list[Value]:
            left = b.emit(arith.SubI(upper, start))
            span = b.emit(arith.MinUI(left, b.constant(length, upper.type)))
            end = b.emit(arith.AddI(start, span))
            span = span if span.type is INDEX else b.emit(arith.IndexCast(span, returns=INDEX))
            self._charge(lift(b, span) * -(-body // (loop.step.as_int or 1)), b)
            loop.set_operands([start, end, loop.step, *carried])
            return [end, *b.add(loop).results]

        strips = scf.build_while(b, [loop.lower, *loop.inits], is_unfinished, run_strip)
        for old, new, its_users in zip(results, strips.results[1:], users, strict=True):
            old.replace_uses(new, its_users.__contains__)


def _earliest_place(loops: list[scf.For]) -> Op:
    """The first op before a nest at which its bounds are known. Few values are live there."""
    op: Op = loops[0]
    needed = {bound.op for loop in loops for bound in bounds(loop)}
    while op.prev and not op.prev.traits & LOOP and op.prev not in needed:
        op = op.prev
    return op


def _is_loop(op: Op) -> bool:
    return bool(op.traits & LOOP)
