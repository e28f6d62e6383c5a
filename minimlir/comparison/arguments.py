"""Makes the arguments of a call from its choices: the same ones, however often it is asked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from minimlir.dialects import func
from minimlir.interpreter import Machine, Unsupported
from minimlir.interpreter.memory import MemRef, allocate, dense_strides
from minimlir.interpreter.memref import new_memref
from minimlir.interpreter.stops import require
from minimlir.interpreter.values import Point
from minimlir.ir import DYNAMIC, AffineMap, MemRefType, Type, VectorType
from minimlir.ir.types import AnyMemRefType, ComplexType, ScalarType, ShapedType, UnrankedTensorType

from .choices import Choices
from .numbers import DISTRIBUTIONS, Numbers

_SIZES = (1, 2, 3, 4, 0, 5, 2, 3, 4, 7, 8, 12, 17)
_LAYOUTS = ("rows", "columns", "padded", "reversed", "spaced", "rows", "broadcast", "overlapping")


class Arguments:
    def __init__(self, choices: Choices, numbers: Numbers, m: Machine) -> None:
        self.choices, self.numbers, self.m = choices, numbers, m
        self.distribution = choices.pick(DISTRIBUTIONS, "distribution")

    def for_call(self, function: func.Func, others: Sequence[func.Func]) -> list[Any]:
        """`others` are all that will get these arguments, which must suit each of them."""
        arguments: list[Any] = []
        aliasable: list[MemRef] = []
        for n, type in enumerate(function.function_type.inputs):
            types = [each.function_type.inputs[n] for each in others]
            stated = {key for f in others if f.arg_attrs for key, _ in f.arg_attrs[n].entries}
            # A function on tensors may write to the buffers that they become.
            is_noalias = "llvm.noalias" in stated or not all(map(_is_memref, types))
            if not any(map(_is_memref, types)):
                arguments.append(self.value(type, n))
                continue
            is_distinct = is_noalias or "minimlir.no_self_overlap" in stated
            memref = self.memref(_most_static(types), is_distinct, n)
            require(memref.buffer.length < 1 << 60, "argument {} would not fit in any memory", n)
            if not is_noalias:
                memref = self._maybe_aliased(memref, aliasable, n)
                aliasable.append(memref)
            arguments.append(
                memref if _is_memref(type) else self.m.tabulate(memref.sizes, memref.load)
            )
        return arguments

    def value(self, type: Type, *label: object) -> Any:
        if isinstance(type, AnyMemRefType):
            return self.memref(type, True, *label)
        if isinstance(type, VectorType) and type.scalable:
            raise Unsupported(str(type))
        if isinstance(type, ShapedType | UnrankedTensorType):
            element = type.element
            return self.m.tabulate(
                self._sizes(type, label), lambda at: self.value(element, *label, at)
            )
        return self.numbers.draw(type, self.distribution, self.choices, *label)

    def fill(self, memref: MemRef, *label: object) -> MemRef:
        """An element is chosen when it is first read, so a large array costs nothing."""
        scalar = memref.buffer.scalar
        if not isinstance(scalar, ScalarType | ComplexType):
            raise Unsupported(f"buffers of {scalar}")
        memref.buffer.initial = lambda cell: self.value(scalar, *label, "cell", cell)
        return memref

    def _sizes(self, type: Type, label: tuple[object, ...]) -> Point:
        """Ops often need sizes to agree, so the unknown ones of a call take one or two values."""
        pick = self.choices.pick
        rank = type.rank if isinstance(type, ShapedType) else pick((1, 2, 0, 3), *label, "rank")
        shape = type.shape if isinstance(type, ShapedType) else [None] * rank
        kinds = pick((1, 1, 2, 3), "kinds of size")
        return tuple(
            size
            if isinstance(size, int)
            else pick(_SIZES, "size", pick(range(kinds), *label, "size", dim))
            for dim, size in enumerate(shape)
        )

    def memref(self, type: AnyMemRefType, is_distinct: bool, *label: object) -> MemRef:
        sizes = self._sizes(type, label)
        layout = type.layout if isinstance(type, MemRefType) else None
        if layout is None:
            return self.fill(allocate(type.element, sizes, "heap"), *label)
        assert isinstance(type, MemRefType)
        if isinstance(layout, AffineMap):
            symbols = [self.choices.pick((1, 2, 5, 32), *label, n) for n in range(layout.symbols)]
            return self.fill(new_memref(type, sizes, symbols, "heap", None, self.m), *label)
        kind = self.choices.pick(_LAYOUTS[:-2] if is_distinct else _LAYOUTS, *label, "layout")
        is_partly_stated = any(isinstance(stride, int) for stride in layout.strides)
        free = _strides(kind, sizes)
        if is_partly_stated and is_distinct:  # The unknown ones must step over the known ones.
            pairs = zip(sizes, layout.strides, strict=True)
            reach = 1 + sum(size * abs(stride) for size, stride in pairs if isinstance(stride, int))
            free = [stride * reach for stride in free]
        strides = [
            s if isinstance(s, int) else f for s, f in zip(layout.strides, free, strict=True)
        ]
        offset = layout.offset
        if not isinstance(offset, int):
            backwards = sum(max(0, (1 - size) * s) for size, s in zip(sizes, strides, strict=True))
            offset = backwards + self.choices.pick((0, 1, 3), *label, "offset")
        return self.fill(allocate(type.element, sizes, "heap", None, offset, strides), *label)

    def _maybe_aliased(self, memref: MemRef, earlier: list[MemRef], n: int) -> MemRef:
        """Now and then, lay it over an earlier argument: at its start, or a little further on."""
        peers = [each for each in earlier if each.element is memref.element]
        if not peers or not self.choices.pick((0, 0, 0, 1), "arguments overlap"):
            return memref
        peer = self.choices.pick([memref, *peers, *peers], n, "overlaps")
        shift = self.choices.pick((0, 1, 0, 2), n, "shift") * (peer is not memref)
        peer.buffer.length = max(peer.buffer.length, shift + memref.buffer.length)
        return replace(memref, buffer=peer.buffer, base=memref.base + shift)


def _is_memref(type: Type) -> bool:
    return isinstance(type, AnyMemRefType)


def _most_static(types: Sequence[Type]) -> AnyMemRefType:
    """The memref type that says the most."""
    memrefs = [type for type in types if isinstance(type, AnyMemRefType)]

    def unknowns(type: AnyMemRefType) -> float:
        if not isinstance(type, MemRefType):
            return math.inf
        numbers = type.known.numbers if type.layout and type.strided else type.shape
        return numbers.count(DYNAMIC)

    return min(memrefs, key=unknowns)


def _strides(kind: str, sizes: Point) -> list[int]:
    dense = dense_strides([size or 1 for size in sizes])
    return {
        "rows": [*dense],
        "columns": [*dense_strides([size or 1 for size in sizes[::-1]])[::-1]],
        "padded": [*dense_strides([size + 2 for size in sizes])],
        "reversed": [-stride for stride in dense],
        "spaced": [3 * stride for stride in dense],
        "broadcast": [0, *dense[1:]][: len(sizes)],
        "overlapping": [1] * len(sizes),
    }[kind]
