"""What upstream's runner utilities print. Compiled code and the interpreter both use it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minimlir.ir import BF16
from minimlir.ir.diagnostics import listed

PUNCTUATION = {"open": "( ", "close": " )", "comma": ", ", "newline": "\n"}
BUFFER_SIZE = 4096
"""How many bytes of scalars may wait to be written to a pipe or a file."""
_MISMATCHES_SHOWN = 10


def spell_float(value: float) -> str:
    return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:g}"


def _spell_complex(value: complex) -> str:
    return f"({spell_float(value.real)},{spell_float(value.imag)})"


def spell_flops(flops: float) -> str:
    return f"{flops / 1e9:f} GFLOPS\n"


class Element(NamedTuple):
    storage: str
    spell: Callable[[Any], str]
    tolerance: float = 0
    """The relative error that `verify` allows."""

    def agree(self, actual: Any, expected: Any) -> bool:
        if not self.tolerance:
            return bool(actual == expected)
        return math.isfinite(expected) and abs(actual - expected) <= self.tolerance * abs(expected)


# By the suffix that the functions for each type have.
ELEMENTS = {
    "I8": Element("uint8", chr),  # C++ streams take an int8_t for a character.
    "I16": Element("int16", str),
    "I32": Element("int32", str),
    "I64": Element("int64", str),
    "Ind": Element("uint64", str),
    "F16": Element("float16", spell_float),
    "BF16": Element("uint16", lambda bits: spell_float(BF16.format.decode(bits))),
    "F32": Element("float32", spell_float, 1e-6),
    "F64": Element("float64", spell_float, 1e-12),
    "C32": Element("complex64", _spell_complex),
    "C64": Element("complex128", _spell_complex),
}


class Header(NamedTuple):
    """Where a memref's elements are."""

    address: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    def __str__(self) -> str:
        return (
            f"base@ = {self.address:#x} rank = {len(self.sizes)} offset = {self.offset} "
            f"sizes = [{listed(self.sizes)}] strides = [{listed(self.strides)}]"
        )


def _nested(items: list[str], sizes: tuple[int, ...]) -> str:
    """Bracket the items, from the innermost dimension out."""
    for dim, size in reversed([*enumerate(sizes)]):
        separator = (", " if dim == len(sizes) - 1 else ", \n") + " " * (dim + 1)
        rows = (items[row * size : (row + 1) * size] for row in range(math.prod(sizes[:dim])))
        items = [f"[{separator.join(row)}]" for row in rows]
    return items[0]


def spell_shape(header: Header) -> str:
    return f"Unranked Memref {header}\n"


def spell_memref(header: Header, items: list[str], is_ranked: bool) -> str:
    title = "Memref" if is_ranked else "Unranked Memref"
    return f"{title} {header} data = \n{_nested(items, header.sizes or (1,))}\n"


def mismatches(
    element: Element, headers: list[Header], actual: list[Any], expected: list[Any]
) -> tuple[int, str]:
    """How many elements differ, or -1 if the layouts do, and the complaint."""
    first, second = headers
    if first._replace(address=second.address) != second:
        return -1, f"{first}{second}"
    pairs = enumerate(zip(actual, expected, strict=True))
    wrong = [(number, *pair) for number, pair in pairs if not element.agree(*pair)]
    text = ""
    for number, got, wanted in wrong[:_MISMATCHES_SHOWN]:
        offset = first.offset + int(np.dot(np.unravel_index(number, first.sizes), first.strides))
        text += f"{element.spell(got)} != {element.spell(wanted)} offset = {offset}\n"
    return len(wrong), text
