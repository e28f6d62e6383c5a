"""Lets a loop pass do its work on memref arguments, which may overlap but seldom do.

    cond_br <two arguments overlap>, ^as_it_was, ^transformed

MLIR's passes take it that none do, and so change what a program does when that is not true.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

from minimlir.dialects import cf, func, memref
from minimlir.ir import Builder, MemRefType, Op, Value
from minimlir.ir.diagnostics import Diagnostic, report, reporting_to
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.numbers import any_of, value_of
from minimlir.lowering.builders.overlap import byte_range, has_known_bytes, overlap
from minimlir.rewrite.passes import UNCHANGED, Outcome

_MOST_ARGUMENTS = 16
_ADVICE = (
    "the arguments may overlap, so a test now chooses between two bodies;"
    " mark them llvm.noalias to get only the transformed one"
)


def with_arguments_apart(root: Op, transform: Callable[[Op], None]) -> None:
    """`transform` reports a remark for each thing that it declines to do."""
    originals = {op: op.clone() for op in root.find(func.Func) if op.chain and _suspects(op)}
    declined = _remarks(transform, root)
    for function, twin in originals.items():
        places = {op.loc for op in twin.walk()}
        if own := [remark for remark in declined if remark.location in places]:
            function.block.insert(twin, function)
            _promise_apart(twin)
            if len(fewer := _remarks(transform, twin)) < len(own):
                _choose_between(function, twin)
                declined = [remark for remark in declined if remark.location not in places]
                declined += Diagnostic("remark", function.loc, _ADVICE), *fewer
        twin.erase()
    for remark in declined:
        report(remark)


def _remarks(transform: Callable[[Op], None], root: Op) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    with reporting_to(found.append):
        transform(root)
    return found


def _suspects(function: func.Func) -> list[Value[MemRefType]]:
    """The arguments that may overlap another, unless the function has two bodies already."""
    if function.body.is_empty or function.find(memref.DistinctObjects):
        return []
    given = [x for x in function.body.entry.arguments if isinstance(x.type, MemRefType)]
    buffers = [each for each in given if has_known_bytes(each)][:_MOST_ARGUMENTS]
    return [a for a in buffers if any(a is not b and may_alias(a, b) for b in buffers)]


def _promise_apart(function: func.Func) -> None:
    entry, buffers = function.body.entry, _suspects(function)
    b = Builder(loc=function.loc).move_to(entry, entry.first)
    promise = b.add(memref.DistinctObjects(buffers))
    for old, new in zip(buffers, promise.results, strict=True):
        old.replace_uses(new, lambda op: op is not promise)


def _choose_between(function: func.Func, twin: func.Func) -> None:
    """Blocks, unlike an `scf.if`, leave each value a valid symbol of the affine loops."""
    entry, apart, b = function.body.entry, twin.body.entry, Builder(loc=function.loc)
    ranges, as_it_was = _suspects(function), entry.split(entry.first)
    for old, new in zip(apart.arguments, entry.arguments, strict=True):
        old.replace_uses(new)
    apart.set_arguments([])
    function.body.take(twin.body, as_it_was)
    b.move_to(entry)
    pairs = combinations([byte_range(each, b) for each in ranges], 2)
    overlaps = any_of(*(overlap(*pair) for pair in pairs))
    b.add(cf.CondBr(value_of(b, overlaps), as_it_was, apart))


def version_for_overlap(root: Op) -> Outcome:
    return UNCHANGED
