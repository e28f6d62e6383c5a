"""Checks that the thread's stack has room for an alloca or a call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from minimlir.dialects import func, llvm, memref
from minimlir.ir import Layout, Op, SymbolTable, mixed
from minimlir.lowering.builders.numbers import Index, any_of, is_equal, maximum, reach

from .checker import Checker

CALLS = func.Call | func.CallIndirect | llvm.Call
Room = Callable[[Checker], Index]
"""Adds an op that gives how many bytes of stack are left."""
_UNCHECKED_BYTES = 16 << 10
"""What a function's small allocas may take. The runtime keeps more than this in reserve."""


def non_leaf_calls(module: Op) -> list[Op]:
    """The calls that may lead to further calls, and so to recursion."""
    calls = [op for op in module.walk() if isinstance(op, CALLS)]
    symbols = SymbolTable(module)
    callers = {outer for call in calls for outer in call.ancestors()}
    names = {call: call.props.get("callee") for call in calls}
    return [call for call, name in names.items() if not name or symbols.get(name) in callers]


def check_stack(ops: list[Op], calls: list[Op], room: Room) -> None:
    """Check for stack overflow at each of `calls`, and at the allocas among `ops`."""
    b = Checker()
    for call in calls:
        require_stack_for_call(room, b.move_before(call))
        room(b.move_after(call))  # Or LLVM could make an endless loop of an endless recursion.
    unchecked: Counter[Op | None] = Counter()
    for op in ops:
        if isinstance(op, memref.Alloca):
            size = _fixed_size(op, b.move_before(op))
            function = op.enclosing(func.Func)
            if size is not None and unchecked[function] + size <= _UNCHECKED_BYTES:
                unchecked[function] += size  # Without a check, LLVM can keep it in registers.
            else:
                require_stack_for_alloca(op, room, b)


def require_stack_for_call(room: Room, b: Checker) -> None:
    """Check that some stack is left."""
    b.require(room(b) > 0, "stack overflow: calls nest too deeply")


def is_small(op: memref.Alloca, b: Checker) -> bool:
    """Whether the alloca fits in the stack that the runtime keeps in reserve."""
    size = _bytes(op, b)
    return size is not None and size <= _UNCHECKED_BYTES


def _fixed_size(op: memref.Alloca, b: Checker) -> int | None:
    """In bytes, if it is known and is taken just once in each run of its scope."""
    is_once = not op.block.users and isinstance(op.parent, func.Func | memref.AllocaScope)
    return _bytes(op, b) if is_once else None


def _bytes(op: memref.Alloca, b: Checker) -> int | None:
    type = op.out.type
    size = b.element_size(type.element)
    if not type.is_static or type.layout or not isinstance(size, int):
        return None
    return type.size * size + (op.alignment or 0)


def require_stack_for_alloca(op: memref.Alloca, find_room: Room, b: Checker) -> None:
    """Check that the alloca fits. It divides by each size, since their product could wrap."""
    type = op.out.type
    room = maximum(find_room(b) - (op.alignment or 0), 0)
    sizes = [*map(b.lift, op.sizes)]
    is_empty = [is_equal(size, 0) for size in sizes]
    factors: list[Index] = [b.element_size(type.element), *sizes]
    if type.layout and type.strided:
        factors[1:] = [_span(op, sizes, b)]
    fitting = room
    for factor in factors:
        fitting = fitting // maximum(factor, 1)
    message = "stack overflow: the alloca does not fit in the {0} bytes that are left"
    b.require(any_of(fitting > 0, *is_empty), message, [room])
    for scope in op.ancestors():
        if isinstance(scope, memref.AllocaScope):
            # Canonicalisation moves allocas out of a scope that ends a branch, past their checks.
            find_room(b.move_after(scope))
            break


def _span(op: memref.Alloca, sizes: list[Index], b: Checker) -> Index:
    """How many elements a strided layout takes."""
    known = op.out.type.known
    offset, *strides = map(b.lift, mixed.join((known.offset, *known.strides), op.symbols))
    _, highest = reach(Layout(offset, tuple(sizes), tuple(strides)))
    return highest + 1
