"""`--inline`: replaces calls with the bodies of the functions that they call, callees first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from minimlir.dialects import cf, func
from minimlir.ir import Block, Error, Op
from minimlir.ir.interfaces import Carrier
from minimlir.ir.symbols import Resolver
from minimlir.ir.traits import LOOP, SYMBOL_TABLE, UNREGISTERED
from minimlir.lowering.analysis.calls import callees_first, uses_among_functions

from .affine_symbols import restate_symbols
from .canonicalize import canonicalize

_ALLOCAS = ("memref.alloca", "llvm.alloca")
_SMALL_ALLOCA = 1024
"""In elements."""
_NO_THRESHOLD = 2**32 - 1


def inline(
    root: Op,
    *,
    default_pipeline: str = "canonicalize",
    max_iterations: int = 4,
    inlining_threshold: int = _NO_THRESHOLD,
    largest_callee: int = 0,
) -> None:
    """`default_pipeline` runs on each function before and after. It may be empty.

    A callee stays a call if it has over `inlining_threshold` per cent of its caller's ops, or more
    ops than `largest_callee`, unless that is 0. With the latter, so does one that may take much
    stack, which only its return gives back.
    """
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so --inline cannot run on it")
    if default_pipeline not in ("canonicalize", ""):
        raise Error(f"inline's default-pipeline is 'canonicalize' or '', not '{default_pipeline}'")
    if min(max_iterations, inlining_threshold) < 0:
        raise Error("inline's max-iterations and inlining-threshold cannot be negative")
    resolver = Resolver()
    order, recursive = callees_first(uses_among_functions(root))
    kept = set(recursive)
    for function in order:
        for _ in range(max_iterations or 1):
            if default_pipeline:
                canonicalize(function)
            # Last first, so that splitting a block at each call moves an op only once.
            calls = [(call, _callee(call, resolver)) for call in function.find(func.Call)[::-1]]
            if inlining_threshold < _NO_THRESHOLD:
                size = len(function.walk()) - 1
                ratios = {f: (len(f.walk()) - 1) * 100 // size for f in {f for _, f in calls}}
                calls = [(c, f) for c, f in calls if max(ratios[f], 1) <= inlining_threshold]
            if not sum(inline_call(c, f, function in recursive) for c, f in calls if f not in kept):
                break
            restate_symbols(function)
        ops = function.walk()
        if largest_callee and (len(ops) > largest_callee or any(map(_takes_much_stack, ops))):
            kept.add(function)
    _erase_unused(root, order, resolver)


def _callee(call: func.Call, resolver: Resolver) -> func.Func:
    table = next(op for op in call.ancestors() if op.traits & SYMBOL_TABLE)
    (callee,) = resolver.along(table, (call.callee,))
    assert isinstance(callee, func.Func)
    return callee


def _takes_much_stack(op: Op) -> bool:
    if op.name != "memref.alloca":
        return op.name == "llvm.alloca"
    return not op.result.type.is_static or op.result.type.size > _SMALL_ALLOCA


def _may_repeat(op: Op) -> bool:
    """Whether the op might run twice in one call of its function."""
    for outer in op.ancestors():
        if op.block.users:
            return True
        if isinstance(outer, func.Func):
            break
        # Other ops with regions, such as `linalg.generic` and `tensor.generate`, become loops.
        if outer.traits & LOOP or not isinstance(outer, Carrier):
            return True
        op = outer
    return False


def _may_inline(call: func.Call, callee: func.Func, caller_recurses: bool) -> bool:
    if call.no_inline or callee.no_inline or callee.body.is_empty:
        return False
    ops = callee.body.walk()
    if any(op.traits & UNREGISTERED and not op.name.startswith("test.") for op in ops):
        return False
    # Returning gives the stack back. Without it, each iteration or recursion would take more.
    if any(op.name in _ALLOCAS for op in ops) and (caller_recurses or _may_repeat(call)):
        return False
    is_straight = callee.body.has_one_block and isinstance(callee.body.entry.last, func.Return)
    return is_straight or call.block.region.takes_branches


def inline_call(call: func.Call, callee: func.Func, caller_recurses: bool) -> bool:
    if not _may_inline(call, callee, caller_recurses):
        return False
    blocks = list(callee.clone().body)
    entry, home = blocks[0], call.block
    for argument, value in zip(entry.arguments, call.arguments, strict=True):
        argument.replace_uses(value)
    ops = [op for block in blocks for op in block]
    last = entry.terminator
    home.take(entry, call)
    following = home.next
    for block in blocks[1:]:
        home.region.insert(block, following)
    if not isinstance(call.parent, func.Func) and not _keeps_affine_valid(ops):
        for op in ops:
            op.erase()
        for block in blocks:
            block.detach()
        return False
    if len(blocks) == 1 and isinstance(last, func.Return):
        returned = last.operands
        last.erase()
    else:
        returned = _join_returns(call, ops, following).arguments
    for result, value in zip(call.results, returned, strict=True):
        result.replace_uses(value)
    call.erase()
    return True


def _keeps_affine_valid(ops: Sequence[Op]) -> bool:
    """What was a symbol at the top of the callee may be none inside a loop or an if."""
    try:
        for inner in (inner for op in ops for inner in op.walk()):
            if inner.name.startswith("affine."):
                inner.verify()
                inner.verify_regions()
    except Error:
        return False
    return True


def _join_returns(call: func.Call, ops: Sequence[Op], following: Block | None) -> Block:
    """The block that takes up from the call, with each return made a branch to it."""
    rest = call.block.split(call)
    rest.region.insert(rest, following)
    for type in call.result_types:
        rest.add_argument(type)
    for op in ops:
        if isinstance(op, func.Return):
            op.block.append(cf.Br(rest, op.operands)).loc = op.loc
            op.erase()
    return rest


def _erase_unused(root: Op, order: Sequence[Op], resolver: Resolver) -> None:
    members = (
        op for table in root.walk() if table.traits & SYMBOL_TABLE for op in table.children()
    )
    counts = Counter(used for op in members for used in resolver.used_by(op))
    for function in reversed(order):
        if function.props["sym_visibility"] == "private" and not counts[function]:
            counts.subtract(resolver.used_by(function))
            function.erase()
