"""Decodes number literals, and in bulk the body of a `dense<...>`, which may hold millions."""

from __future__ import annotations

import re
from binascii import unhexlify
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple

from minimlir.ir import I64, DenseAttr, FloatType, Invalid, Type, limits
from minimlir.ir.attributes import wrap
from minimlir.ir.dense import SparseAttr, element_size, is_boolean
from minimlir.ir.diagnostics import count
from minimlir.ir.strings import unquote
from minimlir.ir.types import ComplexType, IndexType, ScalarType, ShapedType, TensorType

from .scanner import STRING_PATTERN

_PIECE = re.compile(rf"{STRING_PATTERN}|\([^()]*\)|//[^\n]*|(?:-\s*)?[\w.+-]+|\S")
_HEX = re.compile(r'"0x[0-9A-Fa-f]*+')
_INTEGER = re.compile(r"-?\s*(0x[0-9A-Fa-f]+|[0-9]+)")
_FLOAT = re.compile(r"-?\s*[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")

LACKS_POINT = re.compile(r"(-?\s*[0-9]{1,40})([eE][-+]?[0-9]{1,40})")


def needs_point(match: re.Match[str]) -> str:
    return f"a float needs a point: write {match[1]}.0{match[2]}"


def scalar_reader(type: Type) -> Callable[[str], int]:
    """The function from a literal to an integer's value or a float's bits."""
    if not isinstance(type, ScalarType):
        raise Invalid(f"a number cannot have the type {type}")

    def unsigned_part(literal: str) -> int:
        if not (match := _INTEGER.fullmatch(literal)):
            raise Invalid(f"{literal[:40]} is not a literal of type {type}")
        limits.within(len(literal), limits.LITERAL_LENGTH, "the length of a number")
        return int(match[1], 16 if "x" in literal else 10)

    if isinstance(type, FloatType):
        encode = type.format.encode

        def read_float(literal: str) -> int:
            if _FLOAT.fullmatch(literal):
                return encode(float("".join(literal.split())))
            if match := LACKS_POINT.fullmatch(literal):
                raise Invalid(needs_point(match))
            bits = unsigned_part(literal)
            if "x" not in literal:
                raise Invalid(f"a float needs a decimal point: write {literal}.0")
            if literal[0] == "-" or bits >> type.width:
                raise Invalid(f"{literal} is not a bit pattern of {type}")
            return bits

        return read_float

    sign = "s" if isinstance(type, IndexType) else type.sign
    half = (1 << type.width) >> 1
    lowest, highest = 0 if sign == "u" else -half, max(0, (half if sign == "s" else 2 * half) - 1)

    def read_integer(literal: str) -> int:
        if literal in ("true", "false") and type.width == 1:
            return wrap(literal == "true", type)
        value = -unsigned_part(literal) if literal[0] == "-" else unsigned_part(literal)
        if not lowest <= value <= highest:
            raise Invalid(f"the integer {literal[:40]} is out of range for {type}")
        return wrap(value, type)

    return read_integer


def require_static(type: Type) -> ShapedType:
    if not isinstance(type, ShapedType) or not type.is_static:
        raise Invalid(f"a constant with elements needs a type of static shape, not {type}")
    return type


class _Nest(NamedTuple):
    """A nested list, flattened. A lone element has no shape."""

    shape: tuple[int, ...]
    literals: list[str]


class ElementsLiteral(NamedTuple):
    """The text between the angle brackets. It means something once the type is known."""

    text: str
    decoded: memoryview | None = None

    def _nests(self) -> list[_Nest]:
        nests: list[_Nest] = []
        literals: list[str] = []
        open_lists: list[list[Any]] = []  # For each: its length so far, and its items' shape.
        wants_item = True
        for piece in _PIECE.findall(self.text):
            if piece.startswith("//"):
                continue
            closes_empty = piece == "]" and open_lists and not open_lists[-1][0]
            if (piece in ",]") == wants_item and not closes_empty:
                raise Invalid(f"unexpected '{piece[:40]}' in a list of elements")
            wants_item = piece in ",["
            if piece == "[":
                open_lists.append([0, ()])
                limits.within(len(open_lists), limits.RANK, "the rank")
            if wants_item:
                continue
            shape: tuple[int, ...] = ()
            if piece != "]":
                literals.append(piece)
            elif open_lists:
                length, inner = open_lists.pop()
                shape = (length, *inner)
            else:
                raise Invalid("unbalanced ']' in a list of elements")
            if not open_lists:
                nests.append(_Nest(shape, literals))
                literals = []
            elif open_lists[-1][0] and open_lists[-1][1] != shape:
                raise Invalid("the rows of a list of elements differ in shape")
            else:
                open_lists[-1] = [open_lists[-1][0] + 1, shape]
        if open_lists or (wants_item and nests):
            raise Invalid("the list of elements is incomplete")
        return nests

    def dense(self, type: Type) -> DenseAttr:
        if self.decoded:
            return _from_bytes(bytes(self.decoded), require_static(type))
        nests = self._nests()
        if len(nests) > 1:
            raise Invalid("several elements must be enclosed in '[' and ']'")
        return _decode(nests[0] if nests else _Nest((), []), require_static(type))

    def sparse(self, type: Type) -> SparseAttr:
        type = require_static(type)
        nests = self._nests() or [_Nest((0, type.rank), []), _Nest((0,), [])]
        if len(nests) != 2:
            raise Invalid("a sparse constant needs a list of indices and a list of values")
        indices = _decode(nests[0], TensorType(nests[0].shape or (1, type.rank), I64))
        length, width = indices.type.shape[:1], indices.type.shape[1:] or (1,)
        if width != (type.rank,):
            raise Invalid(f"each index into {type} must have {count(type.rank, 'coordinate')}")
        coordinates = [*indices.values] * (type.rank if indices.is_splat else 1)
        for coordinate, size in zip(coordinates, cycle(type.static_shape)):
            if not 0 <= coordinate < size:
                raise Invalid(f"the sparse index {coordinate} is outside {type}")
        return SparseAttr(type, indices, _decode(nests[1], TensorType(length, type.element)))


def _decode(nest: _Nest, type: ShapedType) -> DenseAttr:
    shape, literals = nest
    element = type.element
    if shape and shape != type.shape:
        raise Invalid(f"the elements have the shape {list(shape)}, but the type is {type}")
    if not literals and type.size:
        raise Invalid(f"there are no elements, but the type is {type}")
    if not isinstance(element, ScalarType | ComplexType):
        if any(literal[0] != '"' for literal in literals):
            raise Invalid(f"elements of type {element} must be strings")
        return DenseAttr.of(type, map(unquote, literals))
    if not shape and literals and literals[0][0] == '"':
        return _from_bytes(hex_bytes(literals[0], "a string of elements"), type)
    if not isinstance(element, ComplexType):
        return DenseAttr.of(type, map(scalar_reader(element), literals))
    if any(literal[0] != "(" or literal.count(",") != 1 for literal in literals):
        raise Invalid("a complex element is written (real, imaginary)")
    read = scalar_reader(element.part)
    pairs = (literal[1:-1].split(",") for literal in literals)
    return DenseAttr.of(
        type, (tuple(read(part.strip() or "()") for part in pair) for pair in pairs)
    )


class BadHex(Invalid):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset
        """Of the fault, from the string's opening quote."""


def hex_bytes(string: str, subject: str, skipping: int = 0) -> bytes:
    """The bytes in `"0x..."`, which has its quotes, but for the first few."""
    if string.startswith('"0x'):
        with suppress(ValueError):
            return unhexlify(string[3 + 2 * skipping : -1])
    offset = good.end() if (good := _HEX.match(string)) else 1
    fault = "has half a byte" if offset == len(string) - 1 else f"has {string[offset]!a}"
    raise BadHex(f'{subject} must be hexadecimal bytes after "0x", but {fault}', offset)


def _from_bytes(data: bytes, type: ShapedType) -> DenseAttr:
    size = element_size(element := type.element)
    lengths = {size, size * type.size}
    if is_boolean(element):  # MLIR 22 writes a bit for each, and later releases a byte.
        lengths = {type.size, 1} if data in (b"\0", b"\xff") else {type.size}
        if len(data) not in lengths and len(data) == (type.size + 7) // 8:
            data = bytes(data[i // 8] >> i % 8 & 1 for i in range(type.size))
    if len(data) not in lengths:
        raise Invalid(f"{len(data)} bytes of elements do not fit the type {type}")
    return DenseAttr.from_bytes(type, data)
