"""Rules for `affine.linearize_index` and `affine.delinearize_index`."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.affine import Apply, DelinearizeIndex, LinearizeIndex
from minimlir.dialects.affine.indexing import Bound
from minimlir.dialects.affine.mapped import Inputs
from minimlir.ir import AffineExpr, Mixed, Value
from minimlir.ir.affine import Constant
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


@canonical.on(DelinearizeIndex)
def delinearize_last_digit(op: DelinearizeIndex, b: Rewriter) -> Replacement:
    """delinearize(linearize disjoint [..., x] by (..., m * n), (..., m, n)) ends in x's digits."""
    joined = op.index.producer(LinearizeIndex)
    if not joined or not joined.disjoint or not joined.basis:
        return None
    if not (length := _tail_with_product(op.radices, joined.basis[-1])):
        return None
    rest = b.emit(LinearizeIndex.of(joined.digits[:-1], joined.bounds[:-1], disjoint=True))
    head = b.add(DelinearizeIndex.of(rest, op.bounds[:-length]))
    tail = b.add(DelinearizeIndex.of(joined.digits[-1], op.bounds[-length:]))
    return head.results + tail.results


def _tail_with_product(radices: Sequence[Mixed], wanted: Mixed) -> int:
    """How many of the last radices multiply to `wanted`; 0 if none do."""
    if radices and radices[-1] == wanted:
        return 1
    product = 1
    for length, radix in enumerate(reversed(radices), 1):
        if isinstance(radix, Value):
            break
        if (product := product * radix) == wanted:
            return length
    return 0


@canonical.on(DelinearizeIndex)
def delinearize_unit_digits(op: DelinearizeIndex, b: Rewriter) -> Replacement:
    """A digit that is less than 1 is 0."""
    if 1 not in op.bounds:
        return None
    zero, bounds = b.constant(0), [bound for bound in op.bounds if bound != 1]
    digits = iter(b.add(DelinearizeIndex.of(op.index, bounds)).digits if bounds else ())
    return [zero if bound == 1 else next(digits) for bound in op.bounds]


@canonical.on(LinearizeIndex)
def linearize_delinearized(op: LinearizeIndex, b: Rewriter) -> Replacement:
    """Neighbouring digits of one index, put together as they were taken apart, are one digit."""
    for start, digit in enumerate(op.digits):
        split = digit.producer(DelinearizeIndex)
        if split and (run := _common_run(op, start, split)):
            break
    else:
        return None
    stop = start + len(run)
    if len(run) == len(split.digits):
        size, merged = _product(b, run), split.index
    else:
        with b.at(split.block, split):
            size = _product(b, run)
            merged = _merge_digits(b, split, slice(digit.index, digit.index + len(run)), size)
    digits, bounds = list(op.digits), op.bounds  # Only now: merging replaces those from `split`.
    digits[start:stop], bounds[start:stop] = [merged], [size]
    return LinearizeIndex.of(digits, bounds, op.disjoint)


def _common_run(op: LinearizeIndex, start: int, split: DelinearizeIndex) -> list[Bound]:
    """The bounds of the two or more digits from `start` on that `split` has in the same order."""
    first = op.digits[start].index
    run, own = [op.bounds[start]], split.bounds[first]
    is_implied = first == 0 and (start == 0 or (op.disjoint and own is None))
    if run[0] != own and not is_implied:
        return []
    ours = list(zip(op.digits, op.bounds, strict=True))[start + 1 :]
    theirs = list(zip(split.digits, split.bounds, strict=True))[first + 1 :]
    for (digit, bound), other in zip(ours, theirs, strict=False):
        if (digit, bound) != other:
            break
        run.append(bound)
    is_unfit = isinstance(run[0], Value) or (run[0] is not None and run[0] <= 0)
    if run[0] != own and is_unfit and len(run) < len(split.digits):
        # That bound may be defined after `split`, or be no size. Only the outermost can go.
        run = [] if start else [None, *run[1:]]
    return run if len(run) > 1 else []


def _merge_digits(b: Rewriter, split: DelinearizeIndex, run: slice, size: Bound) -> Value:
    """Split in two steps, so that the digits in `run` are first one digit, and give that."""
    bounds = split.bounds
    bounds[run] = [size]
    digits = list(b.add(DelinearizeIndex.of(split.index, bounds)).digits)
    merged: Value = digits[run.start]
    digits[run.start : run.start + 1] = b.add(DelinearizeIndex.of(merged, split.bounds[run])).digits
    b.replace(split, digits)
    return merged


def _product(b: Rewriter, bounds: Sequence[Bound]) -> Bound:
    inputs = Inputs()
    product: AffineExpr = Constant(1)
    for bound in bounds:
        if bound is None:
            return None
        product *= bound if isinstance(bound, int) else inputs.add(bound, symbolic=True)
    if isinstance(product, Constant):
        return product.value
    return b.emit(Apply(*inputs.applied([product])))


@canonical.on(LinearizeIndex)
def linearize_leading_zero(op: LinearizeIndex, b: Rewriter) -> Replacement:
    """linearize [0, x, y] = linearize [x, y]"""
    if not op.digits or op.digits[0].as_int != 0:
        return None
    return LinearizeIndex.of(op.digits[1:], op.bounds[1:], op.disjoint)


@canonical.on(LinearizeIndex)
def linearize_unit_digits(op: LinearizeIndex, b: Rewriter) -> Replacement:
    """A digit that is 0, and has the bound 1, adds nothing and scales nothing."""
    kept = [
        (digit, bound)
        for n, (digit, bound) in enumerate(zip(op.digits, op.bounds, strict=True))
        if bound != 1 or not (digit.as_int == 0 or (op.disjoint and n))  # The first may be < 0.
    ]
    if len(kept) == len(op.digits):
        return None
    return LinearizeIndex.of(
        [digit for digit, _ in kept], [bound for _, bound in kept], op.disjoint
    )
