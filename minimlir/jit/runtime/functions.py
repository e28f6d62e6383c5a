"""The functions that programs expect from upstream's runner utilities, by name."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_float, c_int64, c_uint16, c_uint64, c_void_p
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minimlir.ir import BF16, F16
from minimlir.jit.c_abi import C_INTERFACE
from minimlir.jit.descriptor import Descriptor
from minimlir.runner_text import (
    ELEMENTS,
    PUNCTUATION,
    Element,
    Header,
    mismatches,
    spell_float,
    spell_flops,
    spell_memref,
    spell_shape,
)

from .streams import put, write

_at, _unranked = Descriptor.at, Descriptor.at_unranked


class Callback(NamedTuple):
    """A Python function and its C signature."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    result: Any = None


_SCALAR = {
    "printI64": Callback(lambda x: put(str(x)), (c_int64,)),
    "printU64": Callback(lambda x: put(str(x)), (c_uint64,)),
    "printF16": Callback(lambda bits: put(spell_float(F16.format.decode(bits))), (c_uint16,)),
    "printBF16": Callback(lambda bits: put(spell_float(BF16.format.decode(bits))), (c_uint16,)),
    "printF32": Callback(lambda x: put(spell_float(x)), (c_float,)),
    "printF64": Callback(lambda x: put(spell_float(x)), (c_double,)),
    "printString": Callback(lambda text: put(text.decode("latin-1")), (c_char_p,)),
    **{f"print{name.title()}": Callback(partial(put, text)) for name, text in PUNCTUATION.items()},
    "printFlops": Callback(lambda x: write(spell_flops(x), sys.stderr), (c_double,)),
    "rtclock": Callback(time.time, (), c_double),
    "nanoTime": Callback(time.time_ns, (), c_int64),
}


def _header(memref: Descriptor) -> Header:
    return Header(memref.aligned, memref.offset, memref.sizes, memref.strides)


def _values(element: Element, memref: Descriptor) -> list[Any]:
    values: list[Any] = memref.array(np.dtype(element.storage)).ravel().tolist()
    return values


def _print_shape(memref: Descriptor) -> None:
    write(spell_shape(_header(memref)))


def _print_memref(element: Element, memref: Descriptor, is_ranked: bool = False) -> None:
    items = [*map(element.spell, _values(element, memref))]
    write(spell_memref(_header(memref), items, is_ranked))


def _verify(element: Element, actual: Descriptor, expected: Descriptor) -> int:
    headers = [_header(actual), _header(expected)]
    found, wanted = _values(element, actual), _values(element, expected)
    number, text = mismatches(element, headers, found, wanted)
    if text:
        write(text, sys.stderr)
    return number


def _copy(element_size: int, source: Descriptor, target: Descriptor) -> None:
    dtype = np.dtype(f"V{element_size}")
    target._replace(sizes=source.sizes).array(dtype)[...] = source.array(dtype)


def _memref_readers(suffix: str, element: Element) -> dict[str, Callback]:
    """An unranked memref comes as a rank and a pointer or, in the C interface, as one pointer."""

    def printer_of_rank(rank: int) -> Callback:
        return Callback(lambda p: _print_memref(element, _at(rank, p), is_ranked=True), (c_void_p,))

    pair, pointer = (c_int64, c_void_p), (c_void_p,)
    return {
        f"printMemref{suffix}": Callback(lambda *m: _print_memref(element, _at(*m)), pair),
        f"printMemrefShape{suffix}": Callback(lambda *m: _print_shape(_at(*m)), pair),
        f"verifyMemRef{suffix}": Callback(
            lambda rank, p, q: _verify(element, _at(rank, p), _at(rank, q)), pair + pointer, c_int64
        ),
        f"{C_INTERFACE}printMemref{suffix}": Callback(
            lambda p: _print_memref(element, _unranked(p)), pointer
        ),
        f"{C_INTERFACE}printMemrefShape{suffix}": Callback(
            lambda p: _print_shape(_unranked(p)), pointer
        ),
        f"{C_INTERFACE}verifyMemRef{suffix}": Callback(
            lambda p, q: _verify(element, _unranked(p), _unranked(q)), pointer * 2, c_int64
        ),
        **{f"{C_INTERFACE}printMemref{rank}d{suffix}": printer_of_rank(rank) for rank in range(5)},
    }


READERS = _SCALAR | {C_INTERFACE + name: callback for name, callback in _SCALAR.items()}
"""The functions that neither write through a pointer nor keep one."""
for _suffix, _element in ELEMENTS.items():
    READERS |= _memref_readers(_suffix, _element)

FUNCTIONS = READERS | {
    "memrefCopy": Callback(
        lambda size, p, q: _copy(size, _unranked(p), _unranked(q)), (c_int64, c_void_p, c_void_p)
    )
}
