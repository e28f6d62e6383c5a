"""Alias versioning: a test at a function's entry chooses between a fast body and a general one.

Memref arguments may overlap and have any strides, but seldom do. Where no call is in sight, the
test establishes the facts that the JIT would have observed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations
from typing import NamedTuple

from minimlir.dialects import cf, func, linalg, memref, scf
from minimlir.ir import DYNAMIC, Block, Builder, MemRefType, Op, SymbolTable, Value
from minimlir.ir.diagnostics import Diagnostic, report, reporting_to
from minimlir.ir.symbols import Resolver
from minimlir.ir.traits import FREE, LOOP, SYMBOL_TABLE
from minimlir.lowering.analysis.facts import Facts, Summary, argument_bit
from minimlir.lowering.analysis.flow import closure, references
from minimlir.lowering.analysis.origins import (
    has_distinct_elements,
    may_alias,
    origins,
    stride_order,
)
from minimlir.lowering.analysis.summaries import summarize
from minimlir.lowering.builders.numbers import Index, all_of, any_of, select, take_apart, value_of
from minimlir.lowering.builders.overlap import byte_range, has_known_bytes, overlap, overlaps_itself
from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.lowering.cleanup.cse import cse
from minimlir.rewrite.passes import UNCHANGED, Outcome

from .specialize import assume, reaches_only_arguments

_MOST_PAIRS = 256
"""The test compares no more pairs of arguments than this."""
_ADVICE = (
    "the arguments may overlap, so a test now chooses between two bodies;"
    " mark them llvm.noalias to get only the transformed one"
)


class _Assumptions(NamedTuple):
    """What the fast body relies on, about arguments given by their positions."""

    disjoint: list[tuple[int, int]]
    distinct_elements: list[int]
    unit_strides: dict[int, int]
    """The dimension whose stride is 1."""

    def violated(self, arguments: list[Value], b: Builder) -> Value:
        """Emit the test. It is true for the calls that need the general body."""
        ranges = {n: _byte_range(arguments[n], b) for n in _members(self.disjoint)}
        strides = [take_apart(b, arguments[n])[1].strides[d] for n, d in self.unit_strides.items()]
        failures = [overlap(ranges[m], ranges[n]) for m, n in self.disjoint]
        failures += (overlaps_itself(arguments[n], b) for n in self.distinct_elements)
        failures += (stride.compare("ne", 1) for stride in strides if not isinstance(stride, int))
        return value_of(b, any_of(*failures))


def _members(pairs: Iterable[tuple[int, int]]) -> list[int]:
    return sorted({n for pair in pairs for n in pair})


def _byte_range(buffer: Value[MemRefType], b: Builder) -> tuple[Index, Index]:
    """An empty array ends at address 0, so it overlaps nothing."""
    start, end = byte_range(buffer, b)
    return start, select(all_of(*(n > 0 for n in take_apart(b, buffer)[1].sizes)), end, 0)


def _conflicts(function: func.Func, summary: Summary) -> list[tuple[int, int]]:
    """The pairs of arguments that may overlap and of which one is written, the writer first."""
    used = [each for each in references(function.body.entry.arguments) if each.users]
    written = {each for each in used if summary.written & argument_bit(each.index)}
    return [
        (a.index, b.index)
        for a, b in combinations(sorted(used, key=lambda each: each not in written), 2)
        if a in written and may_alias(_as_used(a), _as_used(b))
    ]


def _as_used(argument: Value) -> Value:
    """The argument, or the result of the `distinct_objects` that is its only user."""
    user, *others = argument.users
    is_promised = isinstance(user, memref.DistinctObjects) and not others
    return user.results[user.operands.index(argument)] if is_promised else argument


def _is_bounded(argument: Value, summary: Summary) -> bool:
    """Whether its descriptor tells which bytes the function can reach through it."""
    return has_known_bytes(argument) and not summary.exceeded & argument_bit(argument.index)


def _testable(
    pairs: list[tuple[int, int]], function: func.Func, summary: Summary
) -> list[tuple[int, int]]:
    bounded = {x.index for x in function.body.entry.arguments if _is_bounded(x, summary)}
    return [pair for pair in pairs if bounded.issuperset(pair)][:_MOST_PAIRS]


def version_for_overlap(root: Op) -> Outcome:
    """Move each function's body into two new functions, of which one has the facts.

        func @f(...) { if <test> { call @f.general(...) } else { call @f.fast(...) } }

    Only on a function's arguments can LLVM be told `noalias`.
    """
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so --version-for-overlap cannot run on it")
    resolver = Resolver()
    plans = {op: _plan(op, resolver) for op in root.find(func.Func) if _may_gain(op)}
    plans = {function: plan for function, plan in plans.items() if any(plan[0])}
    for function, (assumptions, facts) in plans.items():
        general, fast = _copy(function, "general"), _copy(function, "fast")
        assume(fast, facts)
        canonicalize(fast)  # The accesses take the narrower types.
        for block in [*function.body]:
            block.erase()
        entry = function.body.append(Block(function.function_type.inputs))
        for argument, old in zip(entry.arguments, general.body.entry.arguments, strict=True):
            argument.name = old.name
        b = Builder(entry, function.loc)
        calls = (partial(_call, each, entry.arguments, b) for each in (general, fast))
        b.add(
            func.Return(scf.build_if(b, assumptions.violated(entry.arguments, b), *calls).results)
        )
        cse(function)
        canonicalize(function)
    return None if plans else UNCHANGED


def _may_gain(function: func.Func) -> bool:
    """Whether it has loops, and is neither a version nor a part of one, nor has two bodies."""
    if function.no_inline and function.sym_visibility == "private":
        return False
    ops = function.body.walk()
    promises = (op for op in ops if isinstance(op, memref.DistinctObjects))
    if "func.varargs" in function.attrs or any(op.block is not ops[0].block for op in promises):
        return False
    return any(op.traits & LOOP or isinstance(op, memref.Copy | linalg.Structured) for op in ops)


def _plan(function: func.Func, resolver: Resolver) -> tuple[_Assumptions, dict[int, Facts]]:
    """What to test, and what then holds of each argument."""
    summary, arguments = summarize(function), function.body.entry.arguments
    arrays = [x for x in arguments if isinstance(x.type, MemRefType) and x.type.strided and x.users]
    exclusive, tested = set[int](), list[tuple[int, int]]()
    if _may_have_noalias(function, summary, resolver):
        conflicts = _conflicts(function, summary)
        tested = _testable(conflicts, function, summary)
        exclusive = {x.index for x in arrays} - {*_members({*conflicts} - {*tested})}
    written = [x for x in arrays if summary.written & argument_bit(x.index)]
    assumptions = _Assumptions(
        [pair for pair in tested if not exclusive.isdisjoint(pair)],
        [x.index for x in written if _may_have_distinct_elements(x)],
        {x.index: stride_order(x)[-1] for x in arrays if _may_have_unit_stride(x)},
    )
    facts = {}
    for n, rank in ((x.index, x.type.rank) for x in arrays):
        strides = tuple(1 if d == assumptions.unit_strides.get(n) else DYNAMIC for d in range(rank))
        facts[n] = Facts(strides, (), n in exclusive, n in assumptions.distinct_elements)
    return assumptions, facts


def _may_have_distinct_elements(array: Value[MemRefType]) -> bool:
    """Whether only a test can tell. A stated stride of 0 would fail it in nearly every call."""
    _, sizes, strides = array.type.known
    return DYNAMIC in (*sizes, *strides) and 0 not in strides and not has_distinct_elements(array)


def _may_have_unit_stride(array: Value[MemRefType]) -> bool:
    """Whether the innermost stride is open and matters. It does not if another is stated as 1."""
    type, innermost = array.type, stride_order(array)[-1:]
    strides = type.known.strides
    return 1 not in strides and any(strides[d] is DYNAMIC and type.shape[d] != 1 for d in innermost)


def _may_have_noalias(function: func.Func, summary: Summary, resolver: Resolver) -> bool:
    """Whether disjoint arguments are exclusive. Atomics suggest that other threads share them."""
    symbols: set[Op] = closure([function], resolver.used_by)
    ops = [op for symbol in symbols for op in symbol.walk()]
    has_atomics = any(isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW) for op in ops)
    return reaches_only_arguments(summary, symbols) and not (has_atomics or frees_arguments(ops))


def frees_arguments(ops: Iterable[Op]) -> bool:
    """Whether one may free a caller's buffer. It would do so by a pointer that lacks `noalias`."""
    effects = (each for op in ops if not op.regions for each in op.effects() or ())
    freed = (buffer for effect, buffer in effects if effect & FREE)
    return any(origin.kind != "allocation" for buffer in freed for origin in origins(buffer))


def _copy(function: func.Func, role: str) -> func.Func:
    copy = function.clone()
    copy.sym_name = SymbolTable.around(function).unused_name(f"{function.sym_name}.{role}")
    copy.sym_visibility, copy.no_inline, copy.attrs = "private", True, {}
    function.block.insert(copy, function.next)
    return copy


def _call(callee: func.Func, arguments: list[Value], b: Builder) -> list[Value]:
    type = callee.function_type
    passed = [
        x if x.type is wanted else b.emit(memref.Cast(x, returns=wanted))
        for x, wanted in zip(arguments, type.inputs, strict=True)
    ]
    return b.add(func.Call(callee.sym_name, passed, returns=type.results)).results


def with_arguments_apart(root: Op, transform: Callable[[Op], None]) -> None:
    """Run an affine pass, and version each function in which only overlap is in its way.

    `transform` reports a remark for each thing that it declines to do. Both bodies stay in the
    function, since the passes that are nested on it would not see a new one.
    """
    pairs = {op: _pairs_to_test(op) for op in root.find(func.Func) if op.chain}
    originals = {op: op.clone() for op in pairs if pairs[op]}
    declined = _remarks(transform, root)
    for function, twin in originals.items():
        places = {op.loc for op in twin.walk()}
        if own := [remark for remark in declined if remark.location in places]:
            function.block.insert(twin, function)
            _promise_disjoint(twin, pairs[function])
            if len(fewer := _remarks(transform, twin)) < len(own):
                _choose_between(function, twin, _Assumptions(pairs[function], [], {}))
                declined = [remark for remark in declined if remark.location not in places]
                declined += Diagnostic("remark", function.loc, _ADVICE), *fewer
        twin.erase()
    for remark in declined:
        report(remark)


def add_general_body(function: func.Func, general: func.Func) -> None:
    """Gives the function the other's body and attributes, and keeps its own for arrays apart."""
    arrays = [x for x in general.body.entry.arguments if isinstance(x.type, MemRefType) and x.users]
    summary = summarize(general)
    written = (x for x in arrays if summary.written & argument_bit(x.index) and x.type.strided)
    pairs = _testable(_conflicts(general, summary), general, summary)
    tested = _Assumptions(pairs, [x.index for x in written if not has_distinct_elements(x)], {})
    _choose_between(general, function, tested)
    function.body.take(general.body, None)
    function.arg_attrs = general.arg_attrs


def _remarks(transform: Callable[[Op], None], root: Op) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    with reporting_to(found.append):
        transform(root)
    return found


def _pairs_to_test(function: func.Func) -> list[tuple[int, int]]:
    if function.body.is_empty or function.find(memref.DistinctObjects):
        return []
    summary = summarize(function)
    return _testable(_conflicts(function, summary), function, summary)


def _promise_disjoint(function: func.Func, pairs: list[tuple[int, int]]) -> None:
    """Pass each pair through a `distinct_objects`. One op for all would part the readers too."""
    entry = function.body.entry
    b, latest = Builder(loc=function.loc).move_to(entry, entry.first), [*entry.arguments]
    promises = set()
    for m, n in map(sorted, pairs):
        promises.add(promise := b.add(memref.DistinctObjects([latest[m], latest[n]])))
        latest[m], latest[n] = promise.results
    for n in _members(pairs):
        entry.arguments[n].replace_uses(latest[n], lambda op: op not in promises)


def _choose_between(function: func.Func, twin: func.Func, assumptions: _Assumptions) -> None:
    """Branch to either body. Blocks, unlike an `scf.if`, leave each value an affine symbol."""
    entry, fast = function.body.entry, twin.body.entry
    general = entry.split(entry.first)
    for old, new in zip(fast.arguments, entry.arguments, strict=True):
        old.replace_uses(new)
    fast.set_arguments([])
    function.body.take(twin.body, general)
    b = Builder(entry, function.loc)
    b.add(cf.CondBr(assumptions.violated(entry.arguments, b), general, fast))
