"""Sets of patterns that each lower or simplify one kind of vector op."""

from __future__ import annotations

from math import inf
from typing import Any

from minimlir.dialects import arith, vector
from minimlir.dialects.vector.shapes import UNIT_AXIS, axes, vector_of
from minimlir.ir import CHANGED, I1, AffineMap, Op, Value
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import TensorType
from minimlir.lowering.structured.vectorize.tiles import Loops, spread, transposed
from minimlir.rewrite import Patterns, Replacement, Rewriter

from . import movement, reductions, transfers
from .rows import Rows

masks, permutations, leading_ones = Patterns(), Patterns(), Patterns()


def lowering_of(kind: type[Op], most_dims: float = inf) -> Patterns:
    """Gives the lowering to rows of one kind of op, where it is on no tensor and not scalable."""
    patterns, rules = Patterns(), movement.rules + reductions.rules + transfers.rules

    @patterns.on(kind)
    def lower(op: Op, b: Rewriter) -> Replacement:
        types = [value.type for value in op.operands + op.results]
        stays = any(isinstance(t, TensorType) or getattr(t, "scalable", None) for t in types)
        if stays or any(len(axes(type)) > most_dims for type in types):
            return None
        rows = Rows()
        if op.props.get("kind") in ("add", "mul") and kind is not vector.OuterProduct:
            rows.flags = vector.ANY_ORDER
        if isinstance(op.parent, vector.Mask):
            rows.apply(op.parent, rules)
        return CHANGED if rows.apply(op, rules) else None

    return patterns


def lower_vector_mask(root: Op) -> None:
    Rewriter().apply_once(root, masks)


@masks.on(vector.Mask)
def mask_by_operand(op: vector.Mask, b: Rewriter) -> Replacement:
    """An access takes the mask around it as its own."""
    masked: Any = op.masked
    if not isinstance(masked, vector.Transfer | vector.Gather):
        return None
    (rows := Rows()).apply(op, movement.rules)
    masked.mask = rows.move_before(masked).both(masked.mask, rows.masks[masked])
    return CHANGED


def _along(op: Any, kept: list[int], b: Rewriter, value: Value | None = None) -> Any:
    """Builds a copy of a transfer with only these dimensions of its vector, in this order."""
    copy, map = b.add(op.clone({op.value: value} if value else {})), op.permutation_map
    copy.permutation_map = map.with_results(map.results[n] for n in kept)
    copy.in_bounds = tuple(op.in_bounds[n] for n in kept)
    if not value:
        copy.out.type = vector_of((axes(op.out.type)[n] for n in kept), op.out.type.element)
    return copy


@permutations.on(vector.Transfer)
def transfer_in_memory_order(op: vector.Transfer, b: Rewriter) -> Replacement:
    """A transfer that permutes or repeats is a plain one, with a transpose and a broadcast."""
    order, dims = transfers.axes_in_memory_order(op), [*range(op.vector_type.rank)]
    if order == dims or op.is_masked or len(op.dimensions) < len(dims) or (op.mask and not order):
        return None
    if isinstance(op, vector.TransferWrite):
        return [*_along(op, order, b, transposed(b, op.value, dims, order)).results]
    return spread(b, _along(op, order, b).out, order, dims, axes(op.vector_type))


@leading_ones.on(Op)
def drop_leading_one(op: Op, b: Rewriter) -> Replacement:
    """A transfer or an elementwise op works on the one member of its vectors."""
    is_transfer = isinstance(op, vector.Transfer) and not (op.mask or op.is_masked)
    if not (is_transfer or (op.traits & ELEMENTWISE and len(op.results) == 1)):
        return None
    type = getattr(op, "vector_type", None) or op.result.type
    if axes(type)[:-1][:1] != [UNIT_AXIS] or (is_transfer and not any(op.props["in_bounds"][:1])):
        return None
    members = {x: b.emit(vector.Extract.of(x, [0])) for x in op.operands if axes(x.type)}
    if isinstance(op, vector.Transfer):
        made = _along(op, [*range(1, len(op.dimensions))], b, members.get(op.operands[0]))
    else:
        made = b.add(op.clone(members))
        made.result.type = vector_of(axes(type)[1:], type.element)
    is_write = isinstance(op, vector.TransferWrite)
    return made.results if is_write else vector.Broadcast(made.result, returns=type)


def _peeled(value: Value, loops: Loops, needed: set[int]) -> tuple[Value, Loops]:
    """Looks through transposes, and through broadcasts along loops that are not `needed`."""
    while isinstance(op := value.op, vector.Transpose | vector.Broadcast):
        new = len(loops) - len(axes(op.source.type))
        if isinstance(op, vector.Transpose):
            loops = [loop for _, loop in sorted(zip(op.permutation, loops, strict=True))]
        elif axes(value.type)[new:] != axes(op.source.type) or needed & {*loops[:new]}:
            break
        value, loops = op.source, loops[new:]
    return value, loops


def as_contraction(op: vector.MultiReduction, b: Rewriter, extensions: bool = False) -> Replacement:
    """A reduction of products is a contraction, which takes in what prepares its factors."""
    product, reduced, loops = op.source.op, {*op.reduction_dims}, range(op.source.type.rank)
    is_sum = op.kind == "add" and isinstance(product, arith.MulF | arith.MulI)
    is_of_bits = op.source.type.element is I1 and isinstance(product, arith.AndI)
    if not (product and reduced and (is_sum or is_of_bits)):
        return None
    lhs, left = _peeled(product.operands[0], loops, reduced)
    rhs, right = _peeled(product.operands[1], loops, reduced | {*loops} - {*left})
    x, y = (each.producer(arith.ExtF) or each.producer(arith.ExtSI) for each in (lhs, rhs))
    if extensions and x and y and x.operands[0].type.element is y.operands[0].type.element:
        lhs, rhs = x.operands[0], y.operands[0]
    kept = [loop for loop in loops if loop not in reduced]
    maps = tuple(AffineMap.selecting(len(loops), at) for at in (left, right, kept))
    kinds = tuple("reduction" if loop in reduced else "parallel" for loop in loops)
    return vector.Contract(lhs, rhs, op.acc, maps, kinds, op.kind)
