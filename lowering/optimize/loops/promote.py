"""Keeps in a register an element that a loop reads, or updates, again and again."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import memref, scf, ub
from minimlir.dialects.scf import For
from minimlir.ir import TRUE, Builder, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.accesses import Reference, accesses, other_effect
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.nests import (
    all_loops,
    counts_by_one,
    inner_loops,
    is_rectangular,
    loops_between,
)
from minimlir.lowering.build.loops import carry
from minimlir.lowering.build.numbers import all_of, lift, value_of
from minimlir.lowering.optimize.tuning import Tuning, loop_pass


@loop_pass
def promote(root: Op, tuning: Tuning) -> None:
    for loop in all_loops(root):
        if other_effect(loop):
            continue
        found = accesses(loop)
        groups: dict[tuple[object, ...], list[Reference]] = {}
        for access in found:
            if _always_runs(access.op, loop) and not any(map(loop.contains, _address(access))):
                groups.setdefault((access.op.block, *_address(access)), []).append(access)
        if not groups:
            continue
        dependences, chosen = Dependences(loop), []
        for group in groups.values():
            if (
                group[0].op.parent is loop
                and inner_loops(loop)
                and not any(a.writes for a in group)
            ):
                continue  # Here the load costs little. Moved out, it would end a band.
            others = [access for access in found if access not in group]
            if not any(dependences.may_conflict(a.op, b.op) for a in group for b in others):
                if any(access.writes for access in group):
                    tuning.remark(
                        loop,
                        f"kept an element of {group[0].memref.name or 'a memref'} in a register",
                    )
                chosen.append([access.op for access in group])
        for ops in chosen:
            _promote(loop, ops)


def _address(access: Reference) -> list[Value]:
    return [access.memref, *access.op.indices]


def _always_runs(op: Op, outer: For) -> bool:
    """Whether `op` runs if and only if each loop around it has an iteration."""
    loops = loops_between(outer, op)
    is_direct = all(each.parent is loop for loop, each in zip(loops, [*loops[1:], op], strict=True))
    return is_direct and all(map(counts_by_one, loops)) and is_rectangular(outer, loops)


def _store_before(loop: For, buffer: Value, indices: Sequence[Value]) -> memref.Store | None:
    """The store that gives the element its first value, as `sum[i] = 0` does."""
    op = loop.prev
    while op and not op.regions and is_pure(op):
        op = op.prev
    return op if isinstance(op, memref.Store) and op.operands[1:] == [buffer, *indices] else None


def _promote(outer: For, ops: Sequence[memref.Load | memref.Store]) -> None:
    loops, buffer, indices = loops_between(outer, ops[0]), ops[0].memref, ops[0].indices
    b = Builder().move_before(outer)
    # If no iteration runs, the element may not exist.
    runs = value_of(b, all_of(*(lift(b, loop.lower) < lift(b, loop.upper) for loop in loops)))

    def load() -> list[Value]:
        return [b.emit(memref.Load(buffer, indices))]

    def nothing() -> list[Value]:
        return [b.emit(ub.Poison(returns=buffer.type.element))]

    writes = any(isinstance(op, memref.Store) for op in ops)
    if writes and (start := _store_before(outer, buffer, indices)):
        held, runs = start.value, b.constant(TRUE)
        start.erase()
    else:
        (held,) = load() if runs.constant is TRUE else scf.build_if(b, runs, load, nothing).results
    for loop in loops if writes else ():
        (held,), _ = carry(loop, [held])
    for op in ops:
        if isinstance(op, memref.Store):
            held = op.value
        else:
            op.out.replace_uses(held)
        op.erase()
    if writes:
        for loop in reversed(loops):
            loop.body.entry.terminator.set_operands([*loop.yielded, held])
            held = loop.results[-1]
        b.move_after(outer)
        scf.build_if(b, runs, lambda: b.add(memref.Store(held, buffer, indices)).results)
