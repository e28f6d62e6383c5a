"""Pads the operands of a linalg op on tensors, with values that leave its results as they were."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from minimlir.dialects import tensor
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.bufferization import MaterializeInDestination
from minimlir.dialects.linalg import Copy, Structured, build_named
from minimlir.ir import AffineExpr, Op
from minimlir.ir.affine import Dim, Symbol
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.domains import size_bound
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite import Rewriter
from minimlir.rewrite.greedy import fold

from .composites import build_pad


def pad(
    op: Structured,
    multiples: Mapping[int, int],
    values: Sequence[float] = (),
    nofold: Collection[int] = (),
    copy_back: type[Op] | None = MaterializeInDestination,
    uses_bounds: bool = True,
) -> tuple[Op, list[tensor.Pad], list[Op]]:
    """Rounds each of these loops up to a multiple. Gives the new op, the pads and the copies back.

    With `uses_bounds`, a dynamic size first grows to its constant bound. Each operand has one of
    the `values`, or else 0. Those in `nofold` get a pad even if they need none.
    """
    if not op.results or not all(0 <= d < op.maps[0].dims and n > 0 for d, n in multiples.items()):
        raise Forbidden(op, "pad", "it needs tensors, loops that the op has, and multiples above 0")
    counts, grown = op.trip_counts, dict[AffineExpr, int]()
    for loop, multiple in zip(map(Dim, multiples), multiples.values(), strict=True):
        if loop not in counts and uses_bounds:
            bounds = [size_bound(op.operands[n], d, op) for n, d, i, _ in op.axes() if i is loop]
            if not any(bounds):
                raise Forbidden(op, "pad", f"the size of {loop} has no constant bound")
            counts[loop], grown[loop] = min(filter(None, bounds)), multiple
        elif counts.get(loop, 1) % multiple:
            grown[loop] = multiple
    for _, _, index, _ in op.axes():
        if index not in grown and grown.keys() & index.variables():
            raise Forbidden(op, "pad", f"padding a loop of the index {index} is not supported")
    values, b = _neutral(op, grown, values), Rewriter().move_before(op)
    operands, pads, copies = [*op.operands], list[tensor.Pad](), list[Op]()
    for n, value in enumerate(op.operands):
        if grown.keys() & op.maps[n].results or (n in nofold and op.maps[n].results):
            sizes = tensor.sizes_of(b, value)
            for dim, index in enumerate(op.maps[n].results):
                rounded = Symbol(0).ceildiv(grown.get(index, 1)) * grown.get(index, 1)
                sizes[dim] = composed_apply(b, rounded, [counts.get(index, sizes[dim])])
            pads.append(build_pad(b, value, sizes, b.constant(values[n], value.type.element)))
            pads[-1].nofold, operands[n] = n in nofold, pads[-1].out
    new, parts = b.add(op.with_operands(operands)), []
    for result, dest in zip(new.results, op.outs, strict=True):
        sizes = tensor.sizes_of(b, dest)
        part = b.fold(tensor.ExtractSlice.of(result, [0] * len(sizes), sizes))
        if copy_back is Copy:
            copies.append(build_named(b, Copy, [part], dest))
        elif copy_back:
            copies.append(b.add(MaterializeInDestination(part, dest)))
        parts.append(copies[-1].result if copy_back else part)
    b.replace(op, parts)
    return new, pads, copies


def _neutral(op: Structured, loops: Collection[AffineExpr], values: Sequence[float]) -> list[float]:
    """Gives the values, of which one 0.0 may become -0.0, since only adding that changes no sum."""
    given = [*values, *[0.0] * (len(op.operands) - len(values))]
    for each in given, *([*given[:n], -0.0, *given[n + 1 :]] for n, x in enumerate(given) if not x):
        if all(_is_neutral(op, loop, each) for loop in loops):
            return each
    raise Forbidden(op, "pad", f"padding with {given} might change a result, or trap")


def _is_neutral(op: Structured, loop: AffineExpr, values: Sequence[float]) -> bool:
    """Folds a copy of the body, for an iteration in which this loop is past its end."""
    copy, is_padding = op.clone(), [loop in each.results for each in op.maps]
    block, count = copy.body.entry, op.input_count
    b = Rewriter().move_to(block, block.first)
    for n, element in enumerate(block.arguments[:count]):
        if is_padding[n]:
            element.replace_uses(b.constant(values[n], element.type))
    for inner in block.body:
        while inner.chain and inner.operands and fold(inner, b.move_before(inner)):
            pass
    yielded = enumerate(block.terminator.operands, count)
    is_kept = all(is_padding[n] or value is block.arguments[n] for n, value in yielded)
    is_safe = all(map(is_pure, block.body))
    copy.erase()
    return is_kept and is_safe
