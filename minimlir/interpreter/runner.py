"""The environment of `minimlir-run --interpret`: the runner utilities, and libm."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minimlir import runner_text
from minimlir.dialects import func
from minimlir.ir import BF16, F16, F64, I64, Op
from minimlir.ir.types import AnyTensorType
from minimlir.runner_text import BUFFER_SIZE, ELEMENTS, PUNCTUATION, Element, Header, spell_float

from .machine import Machine
from .math import libm_function
from .memory import MemRef
from .memref import address_of
from .tensor import buffer_of
from .values import Complex, fit, from_bits, known, size_of, to_bits, unsigned

_SPELLERS: dict[str, Callable[..., str]] = {
    "printI64": str,
    "printU64": lambda number: str(unsigned(number, 64)),
    "printF16": lambda x: spell_float(x if isinstance(x, float) else from_bits(x, F16)),
    "printBF16": lambda x: spell_float(x if isinstance(x, float) else from_bits(x, BF16)),
    "printF32": spell_float,
    "printF64": spell_float,
    **{f"print{name.title()}": text.format for name, text in PUNCTUATION.items()},
}
_CLOCKS: dict[str, Callable[[], float]] = {"rtclock": time.time, "nanoTime": time.time_ns}
_ON_MEMREFS = re.compile(rf"(printMemref(?:Shape|\dd)?|verifyMemRef)({'|'.join(ELEMENTS)})")


class RunnerMachine(Machine):
    def __init__(self, module: Op, is_buffered: bool = False) -> None:
        """If it `is_buffered`, scalars wait for `flush`, as in the C library's buffer."""
        super().__init__(module)
        self._is_buffered, self._waiting = is_buffered, bytearray()

    def write(self, text: str) -> None:
        self._waiting += text.encode(errors="surrogateescape")
        if not self._is_buffered:
            self.flush()
        while len(self._waiting) > BUFFER_SIZE:
            self.flush(BUFFER_SIZE)

    def flush(self, size: int | None = None) -> None:
        sys.stdout.flush()
        sys.stdout.buffer.write(self._waiting[:size])
        sys.stdout.flush()
        del self._waiting[:size]

    def call_external(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        """A function whose declared type does not suit its name is as unknown as any other."""
        assert isinstance(function, func.Func)
        name, type = function.sym_name.removeprefix("_mlir_ciface_"), function.function_type
        values, results = [*map(known, arguments)], type.results
        are_numbers = all(isinstance(each, int | float) for each in values)
        if name in _SPELLERS and are_numbers and not results:
            if len(values) == (name.removeprefix("print").lower() not in PUNCTUATION):
                self.write(_SPELLERS[name](*values))
                return []
        elif name == "printFlops" and type.inputs == (F64,) and not results:
            sys.stderr.write(runner_text.spell_flops(*values))
            return []
        elif name in _CLOCKS and results in ((F64,), (I64,)):
            return [fit(_CLOCKS[name]() if results == (F64,) else int(_CLOCKS[name]()), *results)]
        elif match := _ON_MEMREFS.fullmatch(name):
            action, element = match[1], ELEMENTS[match[2]]
            size = np.dtype(element.storage).itemsize
            values = [
                buffer_of(value, each, self) if isinstance(each, AnyTensorType) else value
                for value, each in zip(values, type.inputs, strict=True)
            ]
            suits = all(isinstance(x, MemRef) and size_of(x.element) == size for x in values)
            if suits and action == "verifyMemRef" and len(values) == 2 and results in ((I64,), ()):
                return [self._verify(element, values)][: len(results)]
            if suits and action != "verifyMemRef" and len(values) == 1 and not results:
                self._print(action, element, *values)
                return []
        elif found := libm_function(name, type):
            return [found(*values)]
        return super().call_external(function, arguments)

    def _header(self, memref: MemRef) -> Header:
        return Header(address_of(memref, self), memref.offset, memref.sizes, memref.strides)

    def _print(self, action: str, element: Element, memref: MemRef) -> None:
        if action == "printMemrefShape":
            text = runner_text.spell_shape(self._header(memref))
        else:
            items = [*map(element.spell, _stored(element, memref))]
            text = runner_text.spell_memref(self._header(memref), items, action != "printMemref")
        self._waiting += text.encode("latin-1")
        self.flush()

    def _verify(self, element: Element, memrefs: list[MemRef]) -> int:
        actual, expected = (_stored(element, each) for each in memrefs)
        headers = [*map(self._header, memrefs)]
        number, text = runner_text.mismatches(element, headers, actual, expected)
        sys.stderr.write(text)
        return number


def _stored(element: Element, memref: MemRef) -> list[Any]:
    """The elements' bytes, read as the type that the function's name says."""
    size = size_of(memref.element)
    bits = (to_bits(_whole(memref.load(at)), memref.element) for at in memref.points())
    data = b"".join(each.to_bytes(size, sys.byteorder) for each in bits)
    values: list[Any] = np.frombuffer(data, element.storage).tolist()
    return values


def _whole(value: Any) -> Any:
    return Complex(known(value.real), known(value.imag)) if type(value) is Complex else known(value)
