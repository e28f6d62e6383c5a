"""A counterexample as JSON: the layouts of its arguments, and the bytes of their buffers."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from minimlir.dialects import func
from minimlir.interpreter import Machine, Stop
from minimlir.interpreter.memory import Buffer, MemRef, allocate
from minimlir.interpreter.memref import new_memref
from minimlir.interpreter.values import size_of
from minimlir.interpreter.views import as_type, require_shape
from minimlir.ir import Error, MemRefType, Type
from minimlir.ir.types import ShapedType

from .arguments import Arguments, argument_type, is_array
from .arrays import Contents, buffers_of, contents_of, decode, encode
from .choices import Choices
from .numbers import Numbers

_FORMAT = "minimlir counterexample 1"
_MOST_DRAWN = 1 << 14
"""Of a longer buffer, only the cells that were read have been drawn. The rest are saved as 0."""


def dumps(function: func.Func, inputs: Sequence[Any], generator: Arguments) -> str:
    buffers, arguments = buffers_of(inputs), []
    for n, (value, type) in enumerate(zip(inputs, function.function_type.inputs, strict=True)):
        if isinstance(value, MemRef):
            entry = {key: getattr(value, key) for key in ("sizes", "strides", "offset", "base")}
            entry |= {"buffer": buffers.index(value.buffer), "symbols": generator.symbols.get((n,))}
        else:
            entry = {"bytes": encode(value, type).hex()}
        arguments.append({"element": str(_element(type)), **entry})
    record = {
        "format": _FORMAT,
        "function": function.sym_name,
        "arguments": arguments,
        "buffers": [{"length": each.length, "bytes": _runs(each)} for each in buffers],
        "globals": {name: _runs(each) for name, each in generator.globals.items()},
    }
    return json.dumps({**record, "checksum": _checksum(record)}, indent=1) + "\n"


def _element(type: Type) -> Type:
    return getattr(type, "element", type)


def _checksum(record: object) -> int:
    return zlib.crc32(json.dumps(record, sort_keys=True).encode())


def _runs(buffer: Buffer) -> dict[str, str]:
    """Runs of cells in hexadecimal, each under the number of its first."""
    contents, scalar = contents_of(buffer), buffer.scalar
    if contents.data is not None:
        return {"0": contents.data.hex()}
    if buffer.length <= _MOST_DRAWN:
        return {"0": b"".join(encode(contents(n), scalar) for n in range(buffer.length)).hex()}
    return {str(n): encode(value, scalar).hex() for n, value in contents.cells.items()}


class Saved:
    """A counterexample that was read from a file."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        try:
            self.record = record = json.loads(data)
            if record["format"] != _FORMAT:
                raise ValueError(f"its format is not '{_FORMAT}'")
            if record.pop("checksum") != _checksum(record):
                raise ValueError("its checksum is wrong")
            self.function = str(record["function"])
        except (KeyError, TypeError, ValueError, RecursionError) as fault:
            cause = fault if isinstance(fault, ValueError) else "a field is missing"
            raise Error(f"{path} is damaged, or is no saved counterexample: {cause}") from None

    def arguments(self, m: Machine) -> Arguments:
        return _SavedArguments(self, m)


class _SavedArguments(Arguments):
    def __init__(self, saved: Saved, m: Machine) -> None:
        super().__init__(Choices(0), Numbers([]), m)
        self.saved, self.record = saved, saved.record

    def _draw(self, functions: Sequence[func.Func]) -> list[Any]:
        buffers: dict[int, Buffer] = {}
        try:
            entries, wanted = self.record["arguments"], len(functions[0].function_type.inputs)
            if len(entries) != wanted:
                raise ValueError(f"it has {len(entries)} arguments, not {wanted}")
            types = [argument_type(functions, n) for n in range(wanted)]
            return [self._value(*each, buffers) for each in enumerate(types)]
        except (LookupError, TypeError, ValueError, AttributeError, Stop) as fault:
            cause = getattr(fault, "cause", fault)
            raise Error(f"{self.saved.path} does not fit @{self.saved.function}: {cause}") from None

    def _value(self, n: int, type: Any, buffers: dict[int, Buffer]) -> Any:
        entry = self.record["arguments"][n]
        if entry["element"] != str(_element(type)) or ("buffer" in entry) != is_array(type):
            raise ValueError(f"argument {n} was not saved as {type}")
        if not is_array(type):
            return decode(bytes.fromhex(entry["bytes"]), type)
        sizes, strides = (tuple(map(int, entry[key])) for key in ("sizes", "strides"))
        if isinstance(type, ShapedType):
            require_shape(sizes, type)
        self.symbols[(n,)] = entry["symbols"]
        if isinstance(type, MemRefType) and type.strided is None:
            value = new_memref(type, sizes, entry["symbols"], "heap", None, self.m)
        else:
            value = allocate(type.element, sizes, "heap", None, int(entry["offset"]), strides)
        if entry["buffer"] not in buffers:
            stored = self.record["buffers"][entry["buffer"]]
            buffers[entry["buffer"]], value.buffer.length = value.buffer, int(stored["length"])
            value.buffer.initial = _contents(stored["bytes"], value.buffer)
        value = replace(value, buffer=buffers[entry["buffer"]], base=int(entry["base"]))
        return as_type(value, type)

    def external_global(self, name: str, memref: MemRef) -> None:
        memref.buffer.initial = _contents(self.record["globals"].get(name, {}), memref.buffer)
        self.globals[name] = memref.buffer

    def bulk_data(self, buffer: Buffer, n: int) -> bytes:
        contents, size = contents_of(buffer), size_of(buffer.scalar)
        data = bytearray(contents.data or buffer.length * size)
        for cell, value in contents.cells.items():
            data[cell * size : (cell + 1) * size] = encode(value, buffer.scalar)
        return bytes(data)


def _contents(runs: dict[str, str], buffer: Buffer) -> Contents:
    scalar, parts = buffer.scalar, {int(n): bytes.fromhex(text) for n, text in runs.items()}
    if len(parts.get(0, b"")) == buffer.length * size_of(scalar):
        return Contents.of(parts.get(0, b""), scalar)
    cells = {n: decode(data, scalar) for n, data in parts.items()}
    return Contents(lambda _: decode(b"", scalar), cells)
