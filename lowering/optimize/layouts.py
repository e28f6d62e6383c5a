"""`--choose-layouts`: keeps the tensors round convolutions channels-last.

A convolution's lanes are best run along its channels, where neighbouring lanes share a window. That
dimension is followed through the graph, and is moved last in each tensor that it reaches.
Transposes are left only where some other kind of op makes or takes such a tensor.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from minimlir.dialects import linalg, tensor
from minimlir.dialects.linalg.build import build_named
from minimlir.dialects.sharpen import cast_to
from minimlir.ir import Op, Value
from minimlir.ir.affine import Dim
from minimlir.ir.effects import has_no_effects
from minimlir.lowering.analysis.tensor_uses import tensors
from minimlir.lowering.structured.decompose import empty_like
from minimlir.lowering.structured.generics import (
    GenericBuilder,
    is_broadcast,
    is_sum_of_products,
    windows,
)
from minimlir.rewrite import Rewriter, apply_greedily
from minimlir.rewrite.canonical import canonical

from .target import Target, takes_target
from .weights import weights_of

T = TypeVar("T")
Axis = tuple[Value, int]
Slicing = tensor.ExtractSlice | tensor.InsertSlice


@takes_target
def choose_layouts(root: Op, target: Target, *, fastmath: bool = False) -> None:
    pending = [axis for op in root.find(linalg.Structured) for axis in _channels(op, target)]
    minor: dict[Value, int] = {}
    for value, dim in pending:
        if value not in minor and not _is_start(value):
            minor[value] = dim
            if dim < value.type.rank - 1:
                ops = filter(None, (value.op, *value.users))
                pending += (axis for op in ops for axis in _tied(op, value, dim))
    moved = {value: dim for value, dim in minor.items() if dim < value.type.rank - 1}
    if moved:
        layouts = _Layouts(moved, fastmath)
        for op in root.walk():
            if _can_permute(op) and not moved.keys().isdisjoint((*op.operands, *op.results)):
                layouts.permute(op)
        apply_greedily(root, canonical, top_down=True)


def _channels(op: linalg.Structured, target: Target) -> list[Axis]:
    """Finds the channels of a convolution's result, if it has constant weights and enough."""
    if not (_can_permute(op) and len(op.ins) == 2 and windows(op) and _is_constant(op.ins[1])):
        return []
    output, lanes = op.maps[-1].results, target.lanes(op.results[0].type.element.width)
    found = [dim for dim, loop in enumerate(output) if loop in op.maps[1].results]
    return [(op.results[0], d) for d in found[-1:] if op.trip_counts[output[d]] >= lanes]


def _is_constant(value: Value) -> bool:
    while isinstance(value.op, tensor.Regroup | linalg.Transpose):
        value = value.op.operands[0]
    return bool(weights_of(value))


def _is_start(value: Value) -> bool:
    """Whether it costs nothing to make anew, in the layout that each user wants."""
    return isinstance(value.op, tensor.Empty) or is_broadcast(value.op)


def _can_permute(op: Op) -> bool:
    if not isinstance(op, linalg.Structured):
        return isinstance(op, Slicing) and not op.dropped
    is_plain = all(isinstance(i, Dim) or not i.variables() for i in op.maps[-1].results)
    return is_plain and len(op.results) == 1 and has_no_effects(op)


def _tied(op: Op, value: Value, dim: int) -> Iterator[Axis]:
    """Gives the dimensions that the op walks along with this one, in tensors of the same rank."""
    if not _can_permute(op):
        return
    if not isinstance(op, linalg.Structured):
        yield from ((each, dim) for each in tensors([*op.operands, op.result]))
        return
    indexed = [*zip((*op.operands, op.result), (*op.maps, op.maps[-1]), strict=True)]
    loop = next(map.results[dim] for each, map in indexed if each is value)
    for each, map in indexed if isinstance(loop, Dim) else ():
        if loop in map.results and len(map.results) == value.type.rank and each.constant is None:
            yield each, map.results.index(loop)


def _last(items: Sequence[T], dim: int | None) -> list[T]:
    return [*items] if dim is None else [*items[:dim], *items[dim + 1 :], items[dim]]


class _Layouts:
    """Rewrites ops in program order. Each new result is transposed back, for users that stay."""

    def __init__(self, moved: dict[Value, int], reassociates: bool) -> None:
        self.moved, self.reassociates, self.b = moved, reassociates, Rewriter()
        self.permuted: dict[Value, Value] = {}

    def permute(self, op: Op) -> None:
        b, old = self.b.move_before(op), op.result
        dim = self.moved.get(old)
        if isinstance(op, linalg.Structured):
            new = self._structured(op, dim)
        else:
            assert isinstance(op, Slicing)
            places = (_last(each, dim) for each in (op.offsets, op.sizes, op.strides))
            arguments: list[Any] = [*(self._get(x, dim) for x in tensors(op.operands)), *places]
            new = b.emit(op.of(*arguments))
            new = cast_to(new, old.type.with_shape(_last(old.type.shape, dim)), b)
        if dim is not None:
            order = _last(range(old.type.rank), dim)
            back = _transpose(b, new, [*map(order.index, sorted(order))])
            self.moved[back], self.permuted[back], new = dim, new, back
        b.replace(op, [new])

    def _get(self, value: Value, dim: int | None) -> Value:
        """Gives the tensor with this dimension last."""
        b, op = self.b, value.op
        if dim is None:
            return value
        if value in self.permuted and self.moved[value] == dim:
            return self.permuted[value]
        if isinstance(op, tensor.Empty):
            return _empty(b, value, _last(range(value.type.rank), dim))
        if isinstance(op, linalg.Fill):
            return linalg.build_fill(b, op.ins[0], self._get(op.outs[0], dim)).result
        if is_broadcast(op) and _can_permute(op):
            return self._structured(op, dim)
        return _transpose(b, value, _last(range(value.type.rank), dim))

    def _structured(self, op: linalg.Structured, dim: int | None) -> Value:
        """Rebuilds the op with its loops in the order of its result.

        A sum that may be reordered runs along the channels innermost, as they now lie in memory.
        """
        loops, output = op.maps[0].inputs, _last(op.maps[-1].results, dim)
        order = [*dict.fromkeys(loop for loop in (*output, *loops) if loop in loops)]
        if self.reassociates and op.ins and op.ins[0] in self.moved and is_sum_of_products(op):
            channels = op.maps[0].results[self.moved[op.ins[0]]]
            order.sort(key=lambda loop: loop is channels and loop not in output)
        new = GenericBuilder([op.iterators[loops.index(loop)] for loop in order])
        point = [new.loops[order.index(loop)] for loop in loops]
        elements = []
        for value, map in zip(op.ins, op.maps, strict=False):
            own = self.moved.get(value)
            elements.append(new.read(self._get(value, own), _last(map(*point), own)))
        elements.append(new.update(self._get(op.outs[0], dim), _last(op.maps[-1](*point), dim)))
        made = new.finish(self.b, new.run(op, point, elements))
        assert made
        return made.result


def _empty(b: Rewriter, like: Value, order: Sequence[int]) -> Value:
    sizes, type = tensor.sizes_of(b, like), like.type
    return empty_like(b, type.with_shape(type.shape[d] for d in order), [sizes[d] for d in order])


def _transpose(b: Rewriter, value: Value, order: Sequence[int]) -> Value:
    empty = _empty(b, value, order)
    return build_named(b, linalg.Transpose, [value], empty, permutation=tuple(order)).result
