"""Prints, compares and copies memrefs, with the output of upstream's runner utilities."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minimlir.ir import BF16
from minimlir.ir.diagnostics import listed
from minimlir.jit.descriptor import Descriptor

from .streams import write

_MISMATCHES_SHOWN = 10


def spell_float(value: float) -> str:
    return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:g}"


def _spell_complex(value: complex) -> str:
    return f"({spell_float(value.real)},{spell_float(value.imag)})"


class Element(NamedTuple):
    storage: str
    spell: Callable[[Any], str]
    tolerance: float = 0
    """The relative error that `verify` allows."""

    def values(self, memref: Descriptor) -> list[Any]:
        values: list[Any] = memref.array(np.dtype(self.storage)).ravel().tolist()
        return values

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


def _metadata(memref: Descriptor) -> str:
    return (
        f"base@ = {memref.aligned:#x} rank = {len(memref.sizes)} offset = {memref.offset} "
        f"sizes = [{listed(memref.sizes)}] strides = [{listed(memref.strides)}]"
    )


def _nested(items: list[str], sizes: tuple[int, ...]) -> str:
    """Bracket the items, from the innermost dimension out."""
    for dim, size in reversed([*enumerate(sizes)]):
        separator = (", " if dim == len(sizes) - 1 else ", \n") + " " * (dim + 1)
        rows = (items[row * size : (row + 1) * size] for row in range(math.prod(sizes[:dim])))
        items = [f"[{separator.join(row)}]" for row in rows]
    return items[0]


def print_shape(memref: Descriptor) -> None:
    write(f"Unranked Memref {_metadata(memref)}\n")


def print_memref(element: Element, memref: Descriptor, title: str = "Unranked Memref") -> None:
    data = _nested([*map(element.spell, element.values(memref))], memref.sizes or (1,))
    write(f"{title} {_metadata(memref)} data = \n{data}\n")


def verify(element: Element, actual: Descriptor, expected: Descriptor) -> int:
    """How many elements differ, or -1 if the layouts do."""
    if actual._replace(allocated=expected.allocated, aligned=expected.aligned) != expected:
        write(_metadata(actual) + _metadata(expected), sys.stderr)
        return -1
    pairs = zip(element.values(actual), element.values(expected), strict=True)
    wrong = [(number, *pair) for number, pair in enumerate(pairs) if not element.agree(*pair)]
    for number, got, wanted in wrong[:_MISMATCHES_SHOWN]:
        offset = actual.offset + int(np.dot(np.unravel_index(number, actual.sizes), actual.strides))
        write(f"{element.spell(got)} != {element.spell(wanted)} offset = {offset}\n", sys.stderr)
    return len(wrong)


def copy(element_size: int, source: Descriptor, target: Descriptor) -> None:
    dtype = np.dtype(f"V{element_size}")
    read, written = source.array(dtype), target._replace(sizes=source.sizes).array(dtype)
    # NumPy's own care for overlap misses one dimension with unequal strides.
    written[...] = read.copy() if np.may_share_memory(read, written) else read
