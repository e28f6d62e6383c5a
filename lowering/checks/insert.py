"""Inserts the checks of checked mode, and lowers them to calls of its runtime."""

from __future__ import annotations

from minimlir.dialects import func, linalg, memref, vector
from minimlir.ir import MemRefType, Op, SymbolTable, Value, VectorType
from minimlir.ir.traits import WRITE
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.convert.linalg_to_loops import convert_linalg_to_loops
from minimlir.lowering.convert.lower_affine import lower_affine
from minimlir.rewrite.regions import erase_unused_ops

from . import accesses, scalars, shapes
from .calls import Runtime
from .checker import Checker, ops_in_functions
from .lifetimes import track_lifetimes
from .memory import Memory
from .stack import check_stack, non_leaf_calls

_ALL = shapes.rules + scalars.steps + scalars.divisions + scalars.positions
_BOXES = accesses.scalar_boxes + accesses.vector_boxes


class Findings:
    """What `insert_checks` leaves for the later steps, and for the runtime."""

    runtime: Runtime
    has_foreign_buffers: bool
    """Whether code that the checks cannot see may give the program buffers of its own."""


def insert_checks(module: Op, *, findings: Findings) -> None:
    """Put the checks of each op before it, and track the stack and each buffer's lifetime."""
    b, calls = Checker(), non_leaf_calls(module)
    memory, symbols, ops = Memory(module), SymbolTable(module), [*ops_in_functions(module)]
    for op in ops:
        _check(op, memory, symbols, b)
    findings.runtime = runtime = Runtime(module)
    check_stack(ops, calls, runtime.room)
    track_lifetimes(ops, memory, runtime)
    findings.has_foreign_buffers = memory.has_foreign_buffers


def _check(op: Op, memory: Memory, symbols: SymbolTable, b: Checker) -> None:
    b.move_before(op.parent if isinstance(op.parent, vector.Mask) else op).loc = op.loc
    if any(isinstance(v.type, VectorType) and v.type.scalable for v in op.operands + op.results):
        return  # The lowering refuses it.
    if isinstance(op, memref.Reshape):
        memory.require_allocated(op.shape, accesses.whole(op.shape, b), b)
    b.apply_all(_ALL, op)
    if not any(isinstance(value.type, AnyMemRefType) for value in op.operands):
        return
    touched: list[tuple[Value, accesses.Box | None]] = []
    for rule in _BOXES[type(op)]:
        box = rule(op, b)
        box.require_in_bounds(b)
        touched.append((box.buffer, box))
    if isinstance(op, memref.Copy | linalg.Structured) or _is_external_call(op, symbols):
        buffers = (each for each in op.operands if isinstance(each.type, AnyMemRefType))
        touched += ((buffer, _all_of(buffer, b)) for buffer in buffers)
    effects = op.own_effects() if isinstance(op, vector.Maskable) else op.effects()
    written = {buffer for effect, buffer in effects or () if effect & WRITE}
    for buffer, elements in touched:
        memory.require_allocated(buffer, elements, b)
        if buffer in written:
            memory.require_writable(buffer, elements, b)


def _is_external_call(op: Op, symbols: SymbolTable) -> bool:
    callee = symbols.get(op.callee) if isinstance(op, func.Call) else None
    return isinstance(callee, func.Func) and callee.body.is_empty


def _all_of(buffer: Value, b: Checker) -> accesses.Box | None:
    cast = buffer.producer(memref.Cast)
    if cast and not isinstance(buffer.type, MemRefType):
        buffer = cast.source
    return accesses.whole(buffer, b) if isinstance(buffer.type, MemRefType) else None


def check_unstrided(module: Op) -> None:
    """Check the ops on memrefs whose layout is not strided, before it is normalised."""
    b = Checker()
    for op in [*ops_in_functions(module)]:
        types = (value.type for value in op.operands + op.results)
        if any(isinstance(type, MemRefType) and not type.strided for type in types):
            b.move_before(op)
            if isinstance(op, memref.Allocation | memref.Copy | memref.Dim):
                b.apply_all(shapes.rules, op)
            elif isinstance(op, memref.Access) and _BOXES[type(op)]:
                b.require_all(b.shape(op.memref).access_conditions([*map(b.lift, op.indices)]))


def check_linalg_indices(module: Op) -> None:
    """Expand the linalg ops. The memory of whole operands has been checked, but no index."""
    b, checked = Checker(), set(module.find(memref.Access))
    convert_linalg_to_loops(module)
    lower_affine(module)
    for op in ops_in_functions(module):
        if isinstance(op, memref.Load | memref.Store) and op not in checked:
            accesses.one_element(op, b.move_before(op)).require_in_bounds(b)


def call_runtime(module: Op, *, findings: Findings) -> None:
    """Make each check a call of the runtime that runtime.mlir declares."""
    b = Checker()
    for op in module.walk():
        findings.runtime.implement(op, b)
    erase_unused_ops(module)
