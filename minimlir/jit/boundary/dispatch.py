"""The tables from which dispatch.ll calls a function, and the Python callable that runs it."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

from minimlir import ir
from minimlir.guard import compiling
from minimlir.ir import DYNAMIC, MemRefType
from minimlir.jit.descriptor import WORD
from minimlir.jit.executable import Executable
from minimlir.jit.runtime.native import MethodDefinition, new_builtin
from minimlir.jit.runtime.resident import immortal, resident
from minimlir.lowering.optimize.specialize import Facts

from . import object_layouts
from .arrays import MemRef
from .dtypes import dtypes_of
from .object_layouts import ALIGNED, HEAD, OWNS_DATA, WRITEABLE
from .port import Port
from .scalars import Integer
from .variants import GENERAL, MOST_VARIANTS, Key, Variants, has_free_stride

# dispatch.ll has these by name.
NOTHING, ARRAY, INTEGER, F32, F64 = range(5)  # Kinds of argument and result.
FREE, STATED, ROW_MAJOR = range(3)  # What a type demands of a stride.
OTHER_STRIDE, DIMENSION_BITS, NO_ALIAS, DISTINCT = 2, 5, 1 << 61, 1 << 62  # See `_encode`.

_HIGHEST_RANK = 8
_LARGEST = (1 << 63) - 1
_FLOATS: dict[ir.Type, int] = {ir.F32: F32, ir.F64: F64}
_VARIANT_HEADER = 4  # The words of a `%Variant` that come before its key.
_FASTCALL_WITH_KEYWORDS = 0x82
_DISPATCH = "minimlir.dispatch"


class _Table(NamedTuple):
    """`%Table`. A `_Port` for each argument follows."""

    object_head: int
    arguments: int
    frame_words: int
    result_kind: int
    result_offset: int
    result_size: int


class _Port(NamedTuple):
    """`%Port`."""

    kind: int
    offset: int
    size: int
    numpy_type: int
    dtype: int = 0
    other_dtype: int = 0
    rank_or_lowest: int = 0
    flags_or_highest: int = 0
    is_written: int = 0
    dims: int = 0
    """The address of a `%Dim` for each dimension: its size or -1, a rule, and the stated stride."""


class Dispatcher:
    """The native way into one function. It has the variants that Python has called once."""

    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self._dims: list[object] = []  # The table holds their addresses.
        self._table = self._make_table()
        self._record_words = _VARIANT_HEADER + len(variants.signature.arguments)
        # They never move: there is room for all, for the general one, and for a null one to end on.
        self._records = bytearray((MOST_VARIANTS + 2) * self._record_words * WORD)
        self._known: dict[Key, Executable] = {}  # The records hold their addresses.

    def in_front_of(self, python_path: Callable[..., Any]) -> Callable[..., Any]:
        if self._table is None:
            return python_path
        state = self._table, self._records, python_path, self
        builtin: Callable[..., Any] = new_builtin(ctypes.byref(_definition()), state, None)
        return builtin

    def add(self, key: Key, executable: Executable) -> None:
        if self._table is None or key in self._known or executable.needs_python:
            return
        words = [0] * len(self._variants.signature.arguments)
        for position, facts in key:
            words[position] = _encode(facts)
        mask = 0 if key == GENERAL else -1 if self._variants.is_self_contained else ~NO_ALIAS
        record = [executable.address, executable.guard, id(executable), mask, *words]
        with compiling():
            if key not in self._known:
                self._known[key] = executable
                self._append(record)

    def _append(self, record: list[int]) -> None:
        """A reader takes a `%Variant` to be there once it has an entry, so that is written last."""
        words = memoryview(self._records).cast("q")
        start = words[:: self._record_words].tolist().index(0) * self._record_words
        for index in reversed(range(len(record))):
            words[start + index] = record[index]

    def _make_table(self) -> bytearray | None:
        """None if some type is too rare to be worth native code."""
        signature = self._variants.signature
        ports = [*map(self._port, range(len(signature.arguments)))]
        if None in ports or (result := _result(signature.results)) is None:
            return None
        if not object_layouts.are_as_assumed():
            return None
        kind, size = result
        offset, words = sum(signature.result_offsets), signature.frame_size // WORD
        table = _Table(HEAD, len(ports), words, kind, offset, size)
        return bytearray(b"".join(map(_packed, filter(None, [table, *ports]))))

    def _port(self, position: int) -> _Port | None:
        signature = self._variants.signature
        port, offset = signature.arguments[position], signature.argument_offsets[position]
        if not isinstance(port, MemRef):
            return _scalar(port, offset)
        type, is_written = port.ranked, self._variants.may_write(position)
        if type is None or type.rank > _HIGHEST_RANK or type.known.offset not in (0, DYNAMIC):
            return None
        numbers = [number for dim in range(type.rank) for number in _dim(type, dim)]
        self._dims.append(dims := (ctypes.c_int64 * len(numbers))(*numbers))
        # Only Python looks for the buffer that is behind a view.
        needs_buffer = self._variants.specializes and self._variants.may_exceed(position)
        return _Port(
            ARRAY,
            offset,
            port.dtypes[0].itemsize,
            id(np.ndarray),
            id(port.dtypes[0]),
            id(port.dtypes[-1]),
            type.rank,
            ALIGNED | WRITEABLE * is_written | OWNS_DATA * needs_buffer,
            is_written,
            ctypes.addressof(dims),
        )


def _dim(type: MemRefType, dim: int) -> tuple[int, int, int]:
    size, stride = type.shape[dim], type.known.strides[dim]
    rule = ROW_MAJOR if type.layout is None else FREE if has_free_stride(type, dim) else STATED
    return size if isinstance(size, int) else -1, rule, stride if isinstance(stride, int) else 0


def _scalar(port: Port, offset: int) -> _Port | None:
    dtype = next(iter(dtypes_of(port.type)), None)
    if dtype is not None and isinstance(port, Integer):
        limits = port.lowest, min(port.highest, _LARGEST)
        return _Port(INTEGER, offset, dtype.itemsize, id(dtype.type), 0, 0, *limits)
    if dtype is not None and port.type in _FLOATS:
        return _Port(_FLOATS[port.type], offset, dtype.itemsize, id(dtype.type))
    return None


def _result(ports: list[Port]) -> tuple[int, int] | None:
    """The kind and the size of nothing, or of one float or signed integer."""
    if not ports:
        return NOTHING, 0
    scalar = _scalar(ports[0], 0) if len(ports) == 1 and not isinstance(ports[0], MemRef) else None
    if scalar is None or (isinstance(ports[0], Integer) and not ports[0].lowest):
        return None
    return scalar.kind, scalar.size


def _encode(facts: Facts) -> int:
    """Each dimension has 2 bits for its stride, and 3 for how many come after it in the order."""
    word = NO_ALIAS * facts.no_alias | DISTINCT * facts.no_self_overlap
    for later, dim in enumerate(reversed(facts.order)):
        stride = facts.strides[dim]
        digit = later << 2 | (stride if isinstance(stride, int) else OTHER_STRIDE)
        word |= digit << dim * DIMENSION_BITS
    return word


def _packed(words: Iterable[int]) -> bytes:
    return b"".join(struct.pack("q", word) for word in words)


@cache
def _definition() -> MethodDefinition:
    text = (files(__package__) / "dispatch.ll").read_text(encoding="utf-8")
    address = resident(Template(text).substitute(globals()), [_DISPATCH]).address(_DISPATCH)
    doc = b"call(*arguments)\n--\n\n"
    return immortal(MethodDefinition(b"call", address, _FASTCALL_WITH_KEYWORDS, doc))
