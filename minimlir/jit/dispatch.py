"""The tables from which dispatch.ll calls a function, and the Python callable that runs it."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from ctypes import c_int32, c_int64, c_void_p
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from minimlir import ir
from minimlir.guard import compiling
from minimlir.ir import DYNAMIC, MemRefType
from minimlir.lowering.analysis.facts import ELSEWHERE, HEAP, VARIABLE, Facts

from . import object_layouts
from .boundary.arrays import ArraySlot
from .boundary.dtypes import dtypes_of
from .boundary.scalars import IntegerSlot
from .boundary.signature import Slot
from .descriptor import WORD, size_of
from .object_layouts import ALIGNED, HEAD, OWNS_DATA, WRITEABLE, NumPyArray
from .runtime.faults import Call, Kernel, capsule_destructor
from .runtime.native import MethodDefinition, immortal, load_once, new_builtin
from .variants import GENERAL, MOST_VARIANTS, Key, Variants, has_dynamic_stride

# dispatch.ll has these by name.
NOTHING, ARRAY, INTEGER, F32, F64 = range(5)  # Kinds of argument and result.
FREE, STATED, ROW_MAJOR = range(3)  # What a type demands of a stride.
OTHER_STRIDE, STRIDE_BITS, DIMENSION_BITS = 2, 2, 5  # See `_encode`.
NO_ALIAS, DISTINCT = 1 << 61, 1 << 62
WRITTEN, IMMUTABLE = 1, 2  # An array's access: a tensor must not change during the call.
CALL_WORDS = ctypes.sizeof(Call) // WORD
TABLE, VARIANTS, PYTHON_PATH = range(3)  # The items of the callable's state.
WORDS_BEFORE_SIZES = size_of(rank=0) // WORD  # In a descriptor.
PY_EQ = 2

_HIGHEST_RANK = 8
_LARGEST = (1 << 63) - 1
_FLOATS: dict[ir.Type, int] = {ir.F32: F32, ir.F64: F64}
_IN_LLVM: dict[type, str] = {c_int32: "i32", c_int64: "i64"}
_FASTCALL_WITH_KEYWORDS = 0x82
_DISPATCH = "minimlir.dispatch"


def _record(fields: str, pointers: str = "") -> Any:
    """A struct of 64-bit integers, but for the fields that are also named in `pointers`."""
    types = {name: c_void_p if name in pointers.split() else c_int64 for name in fields.split()}
    return type("Record", (ctypes.Structure,), {"_fields_": [*types.items()]})


# dispatch.ll has these types, and their fields, by name.
Table = _record("object_head count results frame_words free_capsule", pointers="free_capsule")
"""An `Argument` follows for each of the `results`, at least one, and for each of `count`."""
Argument = _record(
    "kind offset size numpy_type lowest highest dtype other_dtype rank flags access dims",
    pointers="numpy_type dtype other_dtype dims",
)
"""`size` is that of a scalar or of an element. An array must have `flags`, and fit its `dims`."""
Dim = _record("size rule stride")
"""What a type states: the size is -1 if any will do."""
Variant = _record("entry guard kernel mask", pointers="entry guard kernel")
"""Its key follows, a word for each argument. Only the bits of `mask` count."""
Span = _record("low high access")
"""From an array's lowest byte to past its highest."""


class Dispatcher:
    """The native way into one function. It has the variants that Python has called once."""

    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self._dims: list[object] = []  # The table holds their addresses.
        self._table = self._make_table()
        self._record_words = len(Variant._fields_) + len(variants.signature.arguments)
        # They never move: there is room for all, for the general one, and for a null one to end on.
        self._records = bytearray((MOST_VARIANTS + 2) * self._record_words * WORD)
        self._known: dict[Key, Kernel] = {}  # The records hold their addresses.

    def in_front_of(self, python_path: Callable[..., Any]) -> Callable[..., Any]:
        if self._table is None:
            return python_path
        state = self._table, self._records, python_path, self
        builtin: Callable[..., Any] = new_builtin(ctypes.byref(_definition()), state, None)
        return builtin

    def add(self, key: Key, kernel: Kernel) -> None:
        if self._table is None or key in self._known or kernel.may_print or kernel.shares_memory:
            return
        words = [0] * len(self._variants.signature.arguments)
        for position, facts in key:
            words[position] = _encode(facts)
        mask = 0 if key == GENERAL else -1 if self._variants.is_self_contained else ~NO_ALIAS
        header = Variant(entry=kernel.address, guard=kernel.guard, kernel=id(kernel), mask=mask)
        self._append(key, kernel, [*memoryview(bytes(header)).cast("q"), *words])

    @compiling
    def _append(self, key: Key, kernel: Kernel, record: list[int]) -> None:
        """A reader takes a `%Variant` to be there once it has an entry, so that is written last."""
        if key in self._known:
            return
        self._known[key] = kernel
        words = memoryview(self._records).cast("q")
        start = words[:: self._record_words].tolist().index(0) * self._record_words
        for index in reversed(range(len(record))):
            words[start + index] = record[index]

    def _make_table(self) -> bytearray | None:
        """None if some type is too rare to be worth native code."""
        signature = self._variants.signature
        arguments = [*map(self._argument, range(len(signature.arguments)))]
        results = [*map(self._result, range(len(signature.results)))] or [Argument(NOTHING)]
        if None in arguments or None in results or not object_layouts.are_as_assumed():
            return None
        table = Table(HEAD, len(arguments), len(results), signature.frame_size // WORD)
        table.free_capsule = capsule_destructor() if results[0].kind == ARRAY else 0
        return bytearray().join(map(bytes, [table, *results, *arguments]))

    def _result(self, position: int) -> Any:
        """The `Argument` for a fresh array, or for a lone float or signed integer; or None."""
        is_alone = len(slots := self._variants.signature.results) == 1
        match slots[position]:
            case ArraySlot(ranked=MemRefType(layout=None, rank=rank)) as slot:
                is_ours = (
                    rank <= _HIGHEST_RANK and not self._variants.program.outline.frees_for_itself
                )
                is_fresh = self._variants.summary.results[position] == HEAP
                if is_ours and is_fresh and (is_alone or slot.is_tensor):  # Memrefs may alias.
                    dtype = id(slot.dtypes[0])
                    return Argument(ARRAY, slot.offset, 0, id(np.ndarray), dtype=dtype, rank=rank)
            case slot if not isinstance(slot, ArraySlot) and is_alone:
                return None if isinstance(slot, IntegerSlot) and not slot.lowest else _scalar(slot)
        return None

    def _argument(self, position: int) -> Any:
        slot = self._variants.signature.arguments[position]
        if not isinstance(slot, ArraySlot):
            return _scalar(slot)
        type, is_written = slot.ranked, self._variants.may_write(position)
        if type is None or type.rank > _HIGHEST_RANK or type.known.offset not in (0, DYNAMIC):
            return None
        self._dims.append(dims := (Dim * type.rank)(*(_dim(type, d) for d in range(type.rank))))
        # Only Python looks for the buffer that is behind a view, which may be a global.
        written = self._variants.summary.written
        if slot.is_tensor and written & ELSEWHERE:
            return None
        needs_buffer = self._variants.may_exceed(position) or bool(
            slot.is_tensor and written & VARIABLE
        )
        argument = Argument(ARRAY, slot.offset, slot.dtypes[0].itemsize, id(np.ndarray))
        argument.dtype, argument.other_dtype = id(slot.dtypes[0]), id(slot.dtypes[-1])
        argument.rank, argument.dims = type.rank, ctypes.addressof(dims)
        argument.flags = ALIGNED | WRITEABLE * is_written | OWNS_DATA * needs_buffer
        argument.access = WRITTEN * is_written | IMMUTABLE * slot.is_tensor
        return argument


def _dim(type: MemRefType, dim: int) -> Any:
    size, stride = type.shape[dim], type.known.strides[dim]
    rule = ROW_MAJOR if type.layout is None else FREE if has_dynamic_stride(type, dim) else STATED
    return Dim(-1 if size is DYNAMIC else size, rule, 0 if stride is DYNAMIC else stride)


def _scalar(slot: Slot) -> Any:
    """The `Argument` for an integer, an f32 or an f64 that NumPy has a type for; or None."""
    kind = INTEGER if isinstance(slot, IntegerSlot) else _FLOATS.get(slot.type)
    if kind is None or not (dtypes := dtypes_of(slot.type)):
        return None
    argument = Argument(kind, slot.offset, dtypes[0].itemsize, id(dtypes[0].type))
    if isinstance(slot, IntegerSlot):
        argument.lowest, argument.highest = slot.lowest, min(slot.highest, _LARGEST)
    return argument


def _encode(facts: Facts) -> int:
    """Each dimension has 2 bits for its stride, and 3 for how many come after it in the order."""
    word = NO_ALIAS * facts.no_alias | DISTINCT * facts.no_self_overlap
    for later, dim in enumerate(reversed(facts.order)):
        stride = facts.strides[dim]
        digit = later << STRIDE_BITS | (stride if isinstance(stride, int) else OTHER_STRIDE)
        word |= digit << dim * DIMENSION_BITS
    return word


def _source() -> str:
    """dispatch.ll, with this module's constants and records filled in."""
    records = {
        name: value._fields_
        for name, value in globals().items()
        if isinstance(value, type(NumPyArray))
    }

    def declare(line: re.Match[str]) -> str:
        types = (_IN_LLVM.get(type, "ptr") for _, type in records[line["record"]])
        return f"%{line['record']} = type {{ {', '.join(types)} }}"

    def unpack(line: re.Match[str]) -> str:
        record, value = line["record"], line["value"]
        fields = enumerate(name for name, _ in records[record])
        return "\n".join(
            f"{value}.{name} = extractvalue %{record} {value}, {i}" for i, name in fields
        )

    text = (files(__package__) / "dispatch.ll").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^record %(?P<record>\w+)", declare, text)
    text = re.sub(r"(?m)^  unpack %(?P<record>\w+) (?P<value>%\w+)", unpack, text)
    numbers = {f"{r}.{name}": i for r in records for i, (name, _) in enumerate(records[r])}
    known = globals() | numbers
    return re.sub(r"\$\{([\w.]+)\}", lambda name: str(known[name[1]]), text)


@cache
def _definition() -> MethodDefinition:
    address = load_once(_source(), [_DISPATCH], object_layouts.numpy_functions()).address(_DISPATCH)
    doc = b"call(*arguments)\n--\n\n"
    return immortal(MethodDefinition(b"call", address, _FASTCALL_WITH_KEYWORDS, doc))
