"""Has long-running code look for an interrupt. It runs after the optimiser, so hinders no nest."""

from __future__ import annotations

from minimlir.dialects import arith, func, memref, scf
from minimlir.ir import Op, Region, Value
from minimlir.ir.traits import LOOP
from minimlir.ir.types import bit_width
from minimlir.lowering.convert.scf_to_cf import as_nest
from minimlir.rewrite import Rewriter
from minimlir.rewrite.regions import branching_regions

from .calls import PREFIX
from .stack import CALLS, nesting_calls

POLL = PREFIX + "poll"
_BRIEF = 1 << 11
"""So many ops can run without a poll."""
_STRIP = 1 << 14
"""A loop with a brief body polls after so many iterations."""


def add_polls(module: Op) -> None:
    b = Rewriter()
    program = [op for op in module.children() if not _is_runtime(op.props.get("sym_name"))]
    for function in program:
        for op in function.walk():
            if isinstance(op, scf.Parallel | scf.Forall):
                b.replace(op, as_nest(op, b.move_before(op)))
    ops = {op for function in program for op in function.walk()}
    calls = [op for op in nesting_calls(module) if op in ops]
    for function in program:
        _poll_in_loops(function, b)
        for region in branching_regions(function):
            _poll_at_back_edges(region, b)
    for call in calls:
        # After the call, it also keeps LLVM from making an endless loop of an endless recursion.
        if not _is_runtime(call.props.get("callee")):
            _poll(b.move_after(call))


def _is_runtime(name: str | None) -> bool:
    return bool(name and name.startswith(PREFIX))


def _poll(b: Rewriter) -> None:
    b.add(func.Call(POLL, [], returns=()))


def _poll_in_loops(function: Op, b: Rewriter) -> None:
    costs: dict[Op, int] = {}
    for op in function.walk_inside_out():
        cost = 1 + sum(costs.get(inner, _BRIEF) for inner in op.children())
        if isinstance(op, memref.Copy | CALLS) and not _is_runtime(op.props.get("callee")):
            cost = _BRIEF
        elif isinstance(op, scf.For) and (trips := op.trip_count) and cost * trips < _BRIEF:
            cost *= trips
        elif op.traits & LOOP:
            if isinstance(op, scf.For) and cost < _BRIEF and _has_small_step(op):
                _run_in_strips(op, b.move_before(op))
            else:
                body = op.regions[0].entry
                _poll(b.move_to(body, body.first))
            cost = _BRIEF
        costs[op] = cost


def _has_small_step(loop: scf.For) -> bool:
    return 0 < (loop.step.as_int or 0) * _STRIP < 2 ** (bit_width(loop.step.type) - 1)


def _run_in_strips(loop: scf.For, b: Rewriter) -> None:
    """The loop itself gets no poll, so LLVM can still unroll and vectorise it."""
    upper, results = loop.upper, loop.results
    users = [set(result.users) for result in results]
    length = b.constant((loop.step.as_int or 0) * _STRIP, upper.type)

    def is_unfinished(start: Value, *_: Value) -> Value:
        return b.emit(arith.CmpI("ult" if loop.unsigned else "slt", start, upper))

    def run_strip(start: Value, *carried: Value) -> list[Value]:
        _poll(b)
        left = b.emit(arith.SubI(upper, start))
        end = b.emit(arith.AddI(start, b.emit(arith.MinUI(left, length))))
        loop.set_operands([start, end, loop.step, *carried])
        return [end, *b.add(loop).results]

    strips = scf.build_while(
        b.move_after(loop), [loop.lower, *loop.inits], is_unfinished, run_strip
    )
    for old, new, its_users in zip(results, strips.results[1:], users, strict=True):
        old.replace_uses(new, its_users.__contains__)


def _poll_at_back_edges(region: Region, b: Rewriter) -> None:
    """Every cycle has a branch to a block that is no later in the region."""
    seen = set()
    for block in region:
        seen.add(block)
        if not seen.isdisjoint(block.successors):
            _poll(b.move_before(block.terminator))
