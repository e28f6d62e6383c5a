"""Keeps in a register an element that a loop uses again and again, or has just stored."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import cf, memref, scf, ub
from minimlir.dialects.scf import For
from minimlir.ir import TRUE, Builder, MemRefType, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, other_effect, other_effects
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    counts_by_one,
    inner_loops,
    is_rectangular,
    loops_between,
)
from minimlir.lowering.analysis.origins import has_distinct_elements
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.loops import ensure_iteration
from minimlir.lowering.builders.numbers import all_of, lift, value_of
from minimlir.lowering.cleanup.mem2reg import promote_slot

from .legality import Forbidden, require_scf_for


def promote(loop: For) -> None:
    """Keep in a register each element that every iteration uses, or that the last one stored.

    for k: c[i] += a[k]   ->   s = c[i];  for k: s += a[k];  c[i] = s
    """
    require_scf_for(loop, "promote")
    if op := other_effect(loop):
        raise Forbidden(loop, "promote", f"it holds a '{op.name}'")
    recurrences = _recurrences(loop) if counts_by_one(loop) and not inner_loops(loop) else []
    for load, store in recurrences:
        _carry_last_stored(loop, load, store)
    for ops in (groups := _invariant_elements(loop)):
        _promote(loop, ops)
    if not recurrences and not groups:
        raise Forbidden(loop, "promote", "it has no element that could stay in a register")


def _invariant_elements(loop: For) -> list[list[memref.Load | memref.Store]]:
    """The accesses to each element that every iteration uses, and uses in no other way."""
    found, groups = accesses(loop), dict[tuple[object, ...], list[ElementAccess]]()
    for access in found:
        if _always_runs(access.op, loop) and not any(map(loop.contains, _address(access))):
            groups.setdefault((access.op.block, *_address(access)), []).append(access)
    # A load between two loops costs little. Moved out, it would end a band.
    candidates = [
        group
        for group in groups.values()
        if group[0].op.parent is not loop or not inner_loops(loop) or any(a.writes for a in group)
    ]
    if not candidates:
        return []
    dependences = Dependences(loop)
    return [
        [access.op for access in group]
        for group in candidates
        if not any(
            dependences.may_conflict(a.op, b.op) for a in group for b in found if b not in group
        )
    ]


def hoist_assertions(loop: For) -> None:
    """Move out those that precede every store, and fail in the first iteration or never.

    for j: k = ids[i]; assert k < n; S(k, j)  ->  if it runs: k = ids[i]; assert k < n; for j: S
    """
    require_scf_for(loop, "hoist assertions")
    if not counts_by_one(loop) or {*map(type, other_effects(loop))} != {cf.Assert}:
        raise Forbidden(loop, "hoist assertions", "it must count by one, and only load and store")
    dependences, stores = Dependences(loop), loop.find(memref.Store)
    moved: list[Op] = []
    for op in loop.body.entry.body:
        is_load = isinstance(op, memref.Load)
        is_fixed = not op.regions and all(
            x.op in moved or not loop.contains(x) for x in op.operands
        )
        if isinstance(op, memref.Store) or not (is_fixed or is_load or is_pure(op)):
            break
        if is_fixed and not (is_load and any(dependences.may_conflict(op, x) for x in stores)):
            moved.append(op)
    if not any(isinstance(op, cf.Assert) for op in moved):
        raise Forbidden(loop, "hoist assertions", "none is the same in every iteration")
    ensure_iteration(loop)
    for op in moved:
        loop.block.insert(op, loop)


def _recurrences(loop: For) -> list[tuple[ElementAccess, ElementAccess]]:
    """Each load that reads what a store wrote one iteration before, as `p[j - 1]` and `p[j]` do."""
    found, index = accesses(loop), loop.induction
    stores, before = [a for a in found if a.writes], {index: Linear.of(index) - 1}
    at: dict[tuple[object, ...], list[ElementAccess]] = {}
    for access in found:
        at.setdefault((access.buffer, *access.subscripts), []).append(access)
    pairs = [
        (load, store)
        for store in stores
        for load in at.get((store.buffer, *(x.replace(before) for x in store.subscripts)), ())
        if not load.writes and load.subscripts != store.subscripts
        if load.op.parent is loop is store.op.parent and store.depends_only_on([loop], loop)
        if has_distinct_elements(store.buffer)
    ]
    dependences = Dependences(loop) if pairs else None
    return [
        (load, store)
        for load, store in pairs
        if dependences
        and not any(dependences.may_conflict(load.op, x.op) for x in stores if x is not store)
    ]


def _carry_last_stored(loop: For, load: ElementAccess, store: ElementAccess) -> None:
    b, start = Builder().move_before(loop), {loop.induction: Linear.of(loop.lower)}
    indices = [value_of(b, as_number(b, each.replace(start))) for each in load.subscripts]
    _, first = _load_if_run([loop], load.buffer, indices, b)
    slot = _slot_with(first, b)
    b.move_before(loop.body.entry.terminator).add(memref.Store(store.op.operands[0], slot.out, []))
    load.op.memref, load.op.indices = slot.out, []
    promote_slot(slot)


def _slot_with(value: Value, b: Builder) -> memref.Alloca:
    slot = b.add(memref.Alloca(returns=MemRefType((), value.type)))
    b.add(memref.Store(value, slot.out, []))
    return slot


def _address(access: ElementAccess) -> list[Value]:
    return [access.buffer, *access.op.indices]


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


def _load_if_run(
    loops: Sequence[For], buffer: Value[MemRefType], indices: Sequence[Value], b: Builder
) -> tuple[Value, Value]:
    """Whether an iteration runs, and the element. If none does, the element may not exist."""
    runs = value_of(b, all_of(*(lift(b, loop.lower) < lift(b, loop.upper) for loop in loops)))

    def load() -> list[Value]:
        return [b.emit(memref.Load(buffer, indices))]

    def nothing() -> list[Value]:
        return [b.emit(ub.Poison(returns=buffer.type.element))]

    (held,) = load() if runs.constant is TRUE else scf.build_if(b, runs, load, nothing).results
    return runs, held


def _promote(outer: For, ops: Sequence[memref.Load | memref.Store]) -> None:
    loops, buffer, indices = loops_between(outer, ops[0]), ops[0].memref, ops[0].indices
    b = Builder().move_before(outer)
    writes = any(isinstance(op, memref.Store) for op in ops)
    if writes and (start := _store_before(outer, buffer, indices)):
        held, runs = start.value, b.constant(TRUE)
        start.erase()
    else:
        runs, held = _load_if_run(loops, buffer, indices, b)
    slot = _slot_with(held, b)
    for op in ops:
        op.memref, op.indices = slot.out, []
    if writes:
        last = b.move_after(outer).emit(memref.Load(slot.out, []))
        scf.build_if(b, runs, lambda: b.add(memref.Store(last, buffer, indices)).results)
    promote_slot(slot)
