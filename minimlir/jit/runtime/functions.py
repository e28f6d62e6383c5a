"""The functions that programs expect from upstream's runner utilities, by name."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_float, c_int64, c_uint16, c_uint64, c_void_p
from functools import partial
from typing import Any, NamedTuple

from minimlir.ir import BF16, F16
from minimlir.jit.descriptor import Descriptor
from minimlir.jit.exports import C_INTERFACE
from minimlir.runner_text import ELEMENTS, PUNCTUATION, Element, spell_float, spell_flops

from . import memrefs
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


def _memref_readers(suffix: str, element: Element) -> dict[str, Callback]:
    """An unranked memref comes as a rank and a pointer or, in the C interface, as one pointer."""

    def printer_of_rank(rank: int) -> Callback:
        return Callback(
            lambda p: memrefs.print_memref(element, _at(rank, p), is_ranked=True), (c_void_p,)
        )

    pair, pointer = (c_int64, c_void_p), (c_void_p,)
    return {
        f"printMemref{suffix}": Callback(lambda *m: memrefs.print_memref(element, _at(*m)), pair),
        f"printMemrefShape{suffix}": Callback(lambda *m: memrefs.print_shape(_at(*m)), pair),
        f"verifyMemRef{suffix}": Callback(
            lambda rank, p, q: memrefs.verify(element, _at(rank, p), _at(rank, q)),
            pair + pointer,
            c_int64,
        ),
        f"{C_INTERFACE}printMemref{suffix}": Callback(
            lambda p: memrefs.print_memref(element, _unranked(p)), pointer
        ),
        f"{C_INTERFACE}printMemrefShape{suffix}": Callback(
            lambda p: memrefs.print_shape(_unranked(p)), pointer
        ),
        f"{C_INTERFACE}verifyMemRef{suffix}": Callback(
            lambda p, q: memrefs.verify(element, _unranked(p), _unranked(q)), pointer * 2, c_int64
        ),
        **{f"{C_INTERFACE}printMemref{rank}d{suffix}": printer_of_rank(rank) for rank in range(5)},
    }


READERS = _SCALAR | {C_INTERFACE + name: callback for name, callback in _SCALAR.items()}
"""The functions that neither write through a pointer nor keep one."""
for _suffix, _element in ELEMENTS.items():
    READERS |= _memref_readers(_suffix, _element)

FUNCTIONS = READERS | {
    "memrefCopy": Callback(
        lambda size, p, q: memrefs.copy(size, _unranked(p), _unranked(q)),
        (c_int64, c_void_p, c_void_p),
    )
}
