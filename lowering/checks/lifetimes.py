"""Tells the runtime where each buffer begins and ends. The runtime does the freeing itself."""

from __future__ import annotations

from minimlir.dialects import func, llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import I64, MemRefType, Op, Value, mixed
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.lowering.builders.numbers import Index, Number, is_equal, minimum, value_of

from .accesses import whole
from .calls import CONSTANT, FOREIGN, GLOBAL, HEAP, REFUSED, STACK, Runtime
from .checker import Checker
from .memory import Memory, byte_range
from .ops import Lookup


def move_on_realloc(op: memref.Realloc, b: Checker) -> None:
    """Expand a realloc to a new buffer, even if it shrinks, so that a stale use is caught."""
    sizes = op.operands[1:]
    new = b.emit(memref.Alloc(sizes, (), op.alignment, returns=op.out.type))
    (size,) = mixed.join(op.out.type.shape, sizes)
    common = b.values(minimum(b.size(op.source, 0), b.lift(size)))
    b.add(memref.Copy(*(b.emit(memref.SubView.of(each, [0], common)) for each in (op.source, new))))
    b.add(memref.Dealloc(op.source))
    b.replace(op, [new])


def track_lifetimes(ops: list[Op], memory: Memory, runtime: Runtime) -> None:
    """Report each allocation, global and deallocation to the runtime."""
    b = Checker()
    scopes: dict[Op, None] = {}
    for op in ops:
        if isinstance(op, memref.Alloc):
            _track(op.out, HEAP, runtime, b.move_after(op))
        elif isinstance(op, memref.Alloca) and op in memory.stack:
            # On the heap its address can stay unused for a while after its scope has ended.
            kinds = memref.AllocaScope | func.Func | llvm.Func
            scopes[next(each for each in op.ancestors() if isinstance(each, kinds))] = None
            moved = memref.Alloc(op.dynamic_sizes, op.symbols, op.alignment, returns=op.out.type)
            _track(b.move_before(op).emit(moved), STACK, runtime, b)
            b.replace(op, moved.results)
        elif isinstance(op, memref.GetGlobal) and op in memory.globals:
            kind = CONSTANT if op in memory.constants else GLOBAL
            if op.out.type.size:  # An empty one would be taken for the global that follows it.
                _track_once(op.out, kind, runtime, b.move_after(op))
        elif isinstance(op, memref.Dealloc):
            _release(op, runtime, b.move_before(op))
    for scope in scopes:
        _end_stack_buffers(scope, runtime, b)


def _allocated_pointer(buffer: Value, b: Checker) -> Index:
    """What `free` takes. Only the descriptor has it."""
    if not (type := lower_type(buffer.type)):
        return 0
    pointer = b.emit(llvm.ExtractValue(b.emit(UnrealizedCast([buffer], returns=[type])), (0,)))
    return b.lift(b.emit(llvm.PtrToInt(pointer, returns=I64)))


def _track(buffer: Value[MemRefType], kind: str, runtime: Runtime, b: Checker) -> None:
    box = whole(buffer, b)
    _, size = byte_range(box, b)
    for extent, _ in box.unless:
        size = size * minimum(extent, 1)
    allocated = 0 if kind in (GLOBAL, CONSTANT) else _allocated_pointer(buffer, b)
    start, offset = b.base_address(buffer), b.layout(buffer).offset
    runtime.call(b, "track", runtime.site(b.loc, kind), allocated, start, size, offset)


def _track_once(buffer: Value[MemRefType], kind: str, runtime: Runtime, b: Checker) -> None:
    start = b.lift(b.add(Lookup(b.base_address(buffer).value)).start)
    is_new = value_of(b, is_equal(start, 0))
    scf.build_if(b, is_new, lambda: _track(buffer, kind, runtime, b))


def _release(op: memref.Dealloc, runtime: Runtime, b: Checker) -> None:
    buffer, type = op.memref, op.memref.type
    offset = b.layout(buffer).offset if isinstance(type, MemRefType) and type.strided else 0
    start = b.base_address(buffer)
    (result,) = runtime.call(b, "release", runtime.site(op.loc), start, offset)
    verdict = Number(result, b)
    is_foreign = scf.build_if(b, value_of(b, is_equal(verdict, FOREIGN)), lambda: ())
    runtime.stop_unless(value_of(b, verdict.compare("ne", REFUSED)), b)
    is_foreign.then.entry.insert(op, is_foreign.then.entry.first)


def _end_stack_buffers(scope: Op, runtime: Runtime, b: Checker) -> None:
    body = scope.regions[0]
    (mark,) = runtime.call(b.move_to(body.entry, body.entry.first), "enter")
    for block in body:
        if not block.successors:
            b.move_before(block.terminator)
            end = scope if isinstance(scope, memref.AllocaScope) else block.terminator
            runtime.call(b, "leave", runtime.site(end.loc), b.lift(mark))
