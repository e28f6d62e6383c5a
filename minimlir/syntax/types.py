"""Builds types from what `types.lark` matches."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from minimlir.ir import DYNAMIC, AffineMap, Attribute, Extent, IntegerAttr, Invalid, Type, limits
from minimlir.ir import types as t
from minimlir.ir.affine import fits_index
from minimlir.ir.attributes import DictAttr, OpaqueAttr, StringAttr
from minimlir.ir.floats import FORMATS

from .grammar import Grammar, Node, grammar_file

GRAMMAR = Grammar(grammar_file("types.lark"))
STARTS = frozenset(["memref", "tensor", "vector", "complex", "tuple", "("])
DIALECT_TYPES: dict[str, tuple[Grammar, Callable[[Node], Type]]] = {}
"""For each dialect with types of its own: the grammar of what follows `!name.`, and its builder."""

_INTEGER = re.compile(r"([su]?)i(\d{1,20})")
_LAYOUT = AffineMap | t.StridedLayout
_SIZE = re.compile(r"\d+|[?*]|\[")


def named(word: str) -> Type | None:
    """The type that a single word names, if it does."""
    if match := _INTEGER.fullmatch(word):
        sign: Any = match[1]
        return t.IntegerType(int(match[2]), sign)
    if word in FORMATS:
        return t.FloatType(word)
    return t.INDEX if word == "index" else t.NoneType() if word == "none" else None


def _shape(text: str | None, is_vector: bool = False) -> tuple[Extent, ...] | None:
    """The sizes in `4x?x`; None for the unranked `*x`."""
    sizes = _SIZE.findall(text or "")
    if sizes == ["*"] and not is_vector:
        return None
    for mark in "*", "?" if is_vector else "[":
        if mark in sizes:
            raise Invalid(f"'{mark}' cannot stand in this shape")
    sizes = [size for size in sizes if size != "["]
    limits.within(len(sizes), limits.RANK, "the rank")
    if huge := [
        size for size in sizes if len(size) > 19 or not fits_index(int(size.strip("?") or 0))
    ]:
        raise Invalid(f"the size {huge[0][:40]} does not fit in 64 bits")
    return tuple(DYNAMIC if size == "?" else int(size) for size in sizes)


def _memref(sizes: str | None, element: Type, *extras: Attribute) -> Type:
    shape, rest = _shape(sizes), list(extras)
    layout: Any = rest.pop(0) if rest and isinstance(rest[0], _LAYOUT) else None
    space = rest.pop(0) if rest else None
    if rest:
        raise Invalid("a memref takes at most a layout and then a memory space")
    if space and not isinstance(space, IntegerAttr | StringAttr | DictAttr | OpaqueAttr):
        raise Invalid(f"{space} is not a layout or a memory space")
    if isinstance(space, IntegerAttr) and not space.value:
        space = None
    if shape is None:
        if layout:
            raise Invalid("an unranked memref cannot have a layout")
        return t.UnrankedMemRefType(element, space)
    return t.MemRefType(shape, element, layout, space)


def _tensor(sizes: str | None, element: Type, encoding: Attribute | None) -> Type:
    if (shape := _shape(sizes)) is not None:
        return t.TensorType(shape, element, encoding)
    if encoding:
        raise Invalid("an unranked tensor cannot have an encoding")
    return t.UnrankedTensorType(element)


def _vector(sizes: str | None, element: Type) -> Type:
    shape = _shape(sizes, is_vector=True) or ()
    scalable = (dim for dim, size in enumerate((sizes or "").split("x")) if "[" in size)
    return t.VectorType(shape, element, frozenset(scalable))


_BUILDERS: dict[str, Callable[..., Type]] = {
    "memref": _memref,
    "tensor": _tensor,
    "vector": _vector,
    "complex": t.ComplexType,
    "tuple": lambda members: t.TupleType(tuple(members)),
    "function": lambda inputs, results: t.FunctionType(tuple(inputs), tuple(results)),
}


def build(node: Node) -> Type:
    return _BUILDERS[node.rule](*node)
