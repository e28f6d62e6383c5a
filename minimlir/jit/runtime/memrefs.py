"""Prints, compares and copies memrefs, as upstream's runner utilities do."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from minimlir.jit.descriptor import Descriptor
from minimlir.runner_text import Element, Header, mismatches, spell_memref, spell_shape

from .streams import write


def _header(memref: Descriptor) -> Header:
    return Header(memref.aligned, memref.offset, memref.sizes, memref.strides)


def _values(element: Element, memref: Descriptor) -> list[Any]:
    values: list[Any] = memref.array(np.dtype(element.storage)).ravel().tolist()
    return values


def print_shape(memref: Descriptor) -> None:
    write(spell_shape(_header(memref)))


def print_memref(element: Element, memref: Descriptor, is_ranked: bool = False) -> None:
    items = [*map(element.spell, _values(element, memref))]
    write(spell_memref(_header(memref), items, is_ranked))


def verify(element: Element, actual: Descriptor, expected: Descriptor) -> int:
    headers = [_header(actual), _header(expected)]
    found, wanted = _values(element, actual), _values(element, expected)
    number, text = mismatches(element, headers, found, wanted)
    if text:
        write(text, sys.stderr)
    return number


def copy(element_size: int, source: Descriptor, target: Descriptor) -> None:
    dtype = np.dtype(f"V{element_size}")
    target._replace(sizes=source.sizes).array(dtype)[...] = source.array(dtype)
