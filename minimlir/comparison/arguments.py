"""Generates the arguments of a call, deterministically from its choices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minimlir.dialects import func
from minimlir.interpreter import Machine, TooLong, Unsupported
from minimlir.interpreter.memory import Buffer, MemRef, allocate, dense_strides
from minimlir.interpreter.memref import new_memref
from minimlir.interpreter.stops import require
from minimlir.interpreter.values import Point, fit, size_of
from minimlir.ir import DYNAMIC, AffineMap, MemRefType, Type, VectorType
from minimlir.ir.types import (
    AnyMemRefType,
    ComplexType,
    IntegerLike,
    ScalarType,
    ShapedType,
    UnrankedTensorType,
)

from .arrays import Contents, buffers_of, encode
from .choices import Choices, Label, stable_hash
from .numbers import DISTRIBUTIONS, Numbers, bulk_pool

_SIZES = (1, 2, 3, 4, 0, 5, 2, 3, 4, 7, 8, 12, 17)
_LAYOUTS = ("rows", "columns", "padded", "reversed", "spaced", "rows", "broadcast", "overlapping")
DISTRIBUTION, BOUNDARY, LARGE_DIMENSIONS = ("distribution",), ("boundary",), ("large dimensions",)
"""The labels of the choices that a search fixes."""
_MOST_BULK_CELLS, _MOST_BOUNDARY_CELLS = 1 << 26, 1 << 21


class Arguments:
    is_bulk = False
    """Whether all cells are drawn at once, for machine code."""

    def __init__(self, choices: Choices, numbers: Numbers, m: Machine) -> None:
        self.choices, self.numbers, self.m = choices, numbers, m
        self.distribution = choices.pick(DISTRIBUTIONS, *DISTRIBUTION)
        self.has_boundary = self.distribution == "boundary" and bool(numbers.sizes)
        if self.distribution == "boundary":
            self.distribution = "small"
        self.symbols: dict[Label, list[int]] = {}
        """Of each layout that is an affine map."""
        self.globals: dict[str, Buffer] = {}

    def for_call(self, function: func.Func, others: Sequence[func.Func]) -> list[Any]:
        """Draws arguments that suit each of `others`, which will all be called with them."""
        return [
            self.m.tabulate(x.sizes, x.load) if is_array(type) and not _is_memref(type) else x
            for x, type in zip(self.inputs(others), function.function_type.inputs, strict=True)
        ]

    def inputs(self, functions: Sequence[func.Func]) -> list[Any]:
        """The arguments, with a memref for each vector and tensor."""
        inputs = self._draw(functions)
        buffers = buffers_of(inputs) if self.is_bulk else []
        most = _MOST_BOUNDARY_CELLS if BOUNDARY in self.choices.made else _MOST_BULK_CELLS
        if sum(each.length for each in buffers) > most:
            raise TooLong(f"has arguments of more than {most:,} elements")
        for n, buffer in enumerate(buffers):
            buffer.initial = Contents.of(self.bulk_data(buffer, n), buffer.scalar)
        return inputs

    def _draw(self, functions: Sequence[func.Func]) -> list[Any]:
        inputs: list[Any] = []
        aliasable: list[MemRef] = []
        for n in range(len(functions[0].function_type.inputs)):
            if not is_array(type := argument_type(functions, n)):
                inputs.append(self._scalar(type, n))
                continue
            stated = {key for f in functions if f.arg_attrs for key, _ in f.arg_attrs[n].entries}
            # A function on tensors may write to the buffers that they become.
            are_memrefs = all(_is_memref(f.function_type.inputs[n]) for f in functions)
            is_noalias = "llvm.noalias" in stated or not are_memrefs
            memref = self.memref(type, is_noalias or "minimlir.no_self_overlap" in stated, n)
            require(memref.buffer.length < 1 << 60, "argument {} would not fit in any memory", n)
            if not is_noalias:
                memref = self._maybe_aliased(memref, aliasable, n)
                aliasable.append(memref)
            inputs.append(memref)
        return inputs

    def bulk_data(self, buffer: Buffer, n: int) -> bytes:
        """Draws a whole buffer. Half are positive, since some programs are defined only there."""
        pool = bulk_pool(buffer.scalar, self.choices.pick((True, False), "signed"))
        cells = np.array(
            [encode(each, buffer.scalar) for each in pool], f"V{size_of(buffer.scalar)}"
        )
        random = np.random.default_rng(stable_hash(self.choices.seed, n))
        return random.choice(cells, buffer.length).tobytes()

    def _scalar(self, type: Type, n: int) -> Any:
        """Draws a scalar. An integer may be a boundary size too."""
        may_be_size = self.has_boundary and isinstance(type, IntegerLike) and type.width > 1
        size = self._boundary_size((n,), n, 4) if may_be_size else None
        return fit(size, type) if size else self.value(type, n)

    def _boundary_size(self, label: Label, position: int, count: int) -> int | None:
        """The call's one large size goes to all dimensions, to one of each array, or to any."""
        which = self.choices.pick(("all", 0, -1, 1, -2, "any", "any"), *LARGE_DIMENSIONS)
        if which == "any":
            is_large = self.choices.pick((False, True), *label, position, "large")
        else:
            is_large = not isinstance(which, int) or position % count == which % count
        return self.choices.pick(self.numbers.sizes, *BOUNDARY) if is_large else None

    def external_global(self, name: str, memref: MemRef) -> None:
        self.globals[name] = self.fill(memref, name).buffer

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
        """Gives a buffer random contents, each element drawn when it is first read."""
        scalar = memref.buffer.scalar
        if not isinstance(scalar, ScalarType | ComplexType):
            raise Unsupported(f"buffers of {scalar}")
        drawn = self.choices.cells.setdefault(label, {})
        memref.buffer.initial = Contents(
            lambda cell: self.value(scalar, *label, "cell", cell), drawn
        )
        return memref

    def _sizes(self, type: Type, label: tuple[object, ...]) -> Point:
        """Draws a shape. Sizes must often agree, so a call's dynamic ones take few values."""
        pick = self.choices.pick
        rank = type.rank if isinstance(type, ShapedType) else pick((1, 2, 0, 3), *label, "rank")
        shape = type.shape if isinstance(type, ShapedType) else [None] * rank
        kinds = pick((1, 1, 2, 3), "kinds of size")
        return tuple(
            size
            if isinstance(size, int)
            else (self.has_boundary and self._boundary_size(label, dim, rank))
            or pick(_SIZES, "size", pick(range(kinds), *label, "size", dim))
            for dim, size in enumerate(shape)
        )

    def memref(self, type: Any, is_distinct: bool, *label: object) -> MemRef:
        """Draws a memref that holds an array of any kind."""
        if isinstance(type, VectorType) and type.scalable:
            raise Unsupported(str(type))
        sizes = self._sizes(type, label)
        layout = type.layout if isinstance(type, MemRefType) else None
        if layout is None:
            return self.fill(allocate(type.element, sizes, "heap"), *label)
        assert isinstance(type, MemRefType)
        if isinstance(layout, AffineMap):
            symbols = [self.choices.pick((1, 2, 5, 32), *label, n) for n in range(layout.symbols)]
            self.symbols[label] = symbols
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
        """Sometimes alias an earlier argument, at its start or at a small offset."""
        peers = [each for each in earlier if each.element is memref.element]
        if not peers or not self.choices.pick((0, 0, 0, 1), "arguments overlap"):
            return memref
        peer = self.choices.pick([memref, *peers, *peers], n, "overlaps")
        shift = self.choices.pick((0, 1, 0, 2), n, "shift") * (peer is not memref)
        peer.buffer.length = max(peer.buffer.length, shift + memref.buffer.length)
        return replace(memref, buffer=peer.buffer, base=memref.base + shift)


class TinyArguments(Arguments):
    """Integers of 0 or 1, and sizes from the programs' small constants, so that slices fit."""

    def _scalar(self, type: Type, n: int) -> Any:
        if isinstance(type, IntegerLike):
            return fit(self.choices.pick((0, 1), n), type)
        return self.value(type, n)

    def _sizes(self, type: Type, label: Label) -> Point:
        if not isinstance(type, ShapedType):
            return super()._sizes(type, label)
        stated = sorted({1, *(int(n) for n in self.numbers.constants if n in range(2, 65))})
        options = [*stated, stated[-1] + 1]
        return tuple(
            size if isinstance(size, int) else self.choices.pick(options, *label, "size", dim)
            for dim, size in enumerate(type.shape)
        )


Generator = Callable[[Machine], Arguments]
"""Gives each run its own copy of the same arguments."""


def is_array(type: Type) -> bool:
    return isinstance(type, ShapedType | AnyMemRefType | UnrankedTensorType)


def may_hold_a_size(type: Type) -> bool:
    """Whether it is an integer, or an array whose shape is not static."""
    if is_array(type):
        return not (isinstance(type, ShapedType) and type.is_static)
    return isinstance(type, IntegerLike)


def _is_memref(type: Type) -> bool:
    return isinstance(type, AnyMemRefType)


def argument_type(functions: Sequence[func.Func], n: int) -> Type:
    """The most static of the types that the functions give an argument, and a memref if any is."""
    types = [each.function_type.inputs[n] for each in functions]
    memrefs = [type for type in types if isinstance(type, AnyMemRefType)]

    def unknowns(type: AnyMemRefType) -> float:
        if not isinstance(type, MemRefType):
            return math.inf
        numbers = type.known.numbers if type.layout and type.strided else type.shape
        return numbers.count(DYNAMIC)

    return min(memrefs, key=unknowns) if memrefs else types[0]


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
