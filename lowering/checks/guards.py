"""The checks of default mode: those that cost one test for an op, and none for an element."""

from __future__ import annotations

from minimlir.dialects import func, linalg, llvm, memref, scf
from minimlir.ir import MemRefType, Op, SymbolTable, Value
from minimlir.ir.traits import ELEMENTWISE
from minimlir.lowering.analysis.calls import callees_first, uses_among_functions
from minimlir.lowering.analysis.flow import lineage
from minimlir.lowering.builders.numbers import Index, Number, any_of
from minimlir.rewrite.passes import UNCHANGED, Outcome
from minimlir.rewrite.regions import erase_unused_ops

from . import shapes, stack
from .checker import Checker, GuardBuilder, ops_in_functions
from .ops import ROOM, ROOM_TYPE

_ON_MEMREFS = memref.Cast | memref.Copy | memref.Reshape | memref.ExpandShape | memref.CollapseShape


def insert_guards(module: Op) -> Outcome:
    """Guard the sizes of each op on whole arrays, before any pass can merge or drop it."""
    b, ops = GuardBuilder(), [*ops_in_functions(module)]
    for op in ops:
        b.move_before(op.parent if isinstance(op.parent, scf.InParallel) else op).loc = op.loc
        if isinstance(op, memref.Copy | linalg.Structured | linalg.Softmax | func.Return):
            for operand in dict.fromkeys(op.operands):
                _guard_subviews(operand, b)
        if isinstance(op, _ON_MEMREFS):
            b.apply_all(shapes.rules, op)
        elif op.name.startswith(("linalg.", "tensor.", "bufferization.")) or _has_arrays(op):
            from . import tensors  # Few programs on memrefs need its dialects.

            b.apply_all(tensors.rules, op)
    erase_unused_ops(module, keep={*ops, *module.children()})
    return None if b.has_guarded else UNCHANGED


def _has_arrays(op: Op) -> bool:
    return bool(op.traits & ELEMENTWISE) and isinstance(op.results[0].type, linalg.Array)


def _guard_subviews(buffer: Value, b: GuardBuilder) -> None:
    """A subview may lie outside its source for as long as nothing uses all of it."""
    if not isinstance(buffer.type, MemRefType):
        return
    for view in reversed(lineage(buffer)):
        if isinstance(op := view.op, memref.SubView):
            with b.located(op.loc):
                shapes.sizes_are_non_negative(op, b)
                unless = tuple((size, 0) for size in b.shape(buffer).sizes)
                b.require_all(op.conditions(b.shape(op.source), b.lift), unless=unless)


def guard_stack_and_steps(module: Op) -> None:
    """Guard large allocas, recursive calls and unknown steps. No loop pass needs to see these."""
    b, ops = GuardBuilder(), [*ops_in_functions(module)]

    def room(b: Checker) -> Index:
        if ROOM not in (symbols := SymbolTable(module)):
            symbols.add(func.Func(ROOM, ROOM_TYPE, "private"))
        return b.lift(b.emit(func.Call(ROOM, [], returns=ROOM_TYPE.results)))

    recursive = {op.props["sym_name"] for op in callees_first(uses_among_functions(module))[1]}
    for call in stack.non_leaf_calls(module):
        is_lowered = call.enclosing(llvm.Func) is not None
        if not isinstance(call, func.Call) or call.callee in recursive or is_lowered:
            stack.require_stack_for_call(room, b.move_before(call))
    for op in ops:
        if isinstance(op, memref.Alloca) and not stack.is_small(op, b.move_before(op)):
            stack.require_stack_for_alloca(op, room, b)
        elif isinstance(op, scf.For) and (op.step.as_int or 0) <= 0 and not op.unsigned:
            _guard_step(*(Number(each, b.move_before(op)) for each in op.operands[:3]), b=b)
        elif isinstance(op, scf.Parallel | scf.Forall):
            for bounds in op.ranges:
                _guard_step(*map(b.move_before(op).lift, bounds), b=b)


def _guard_step(*bounds: Index, b: GuardBuilder) -> None:
    lower, upper, step = bounds
    if (is_positive := step > 0) is not True:
        shown = b.lift(step.value) if isinstance(step, Number) else step
        b.require(any_of(is_positive, lower >= upper), "loop step {0} is not positive", [shown])
