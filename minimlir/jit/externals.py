"""Python callables as the bodies of functions that a program only declares.

The declaration is given a body. That calls a stub, which hands Python a frame, and then asserts
that the callable succeeded: an exception leaves compiled code as any other fault does.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from minimlir.dialects import cf, func
from minimlir.ir import I1, Block, Builder, Error, FunctionType, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, suggestion

from .boundary.arrays import ArraySlot, as_array
from .boundary.signature import Signature, restated
from .boundary.thunks import CALLBACK, exit_point
from .descriptor import WORD
from .runtime.faults import STUB, callback
from .runtime.native import address_of, libc, load_support
from .translation import with_support

Externals = Mapping[str, Callable[..., Any]]


def define_externals(module: Op, externals: Externals) -> dict[str, Any]:
    """Change `module` to call them. Gives the function pointers that it then needs, by name."""
    symbols, pointers = SymbolTable(module), {}
    declared = {
        name: op for name, op in symbols.items() if isinstance(op, func.Func) and op.body.is_empty
    }
    for number, (name, function) in enumerate(externals.items()):
        if name not in declared:
            hint = suggestion(str(name), declared)
            raise Error(f"the external '{name}' is not a func.func without a body{hint}")
        if not callable(function):
            raise TypeError(f"the external '{name}' is {type(function).__name__}, not a callable")
        _require_python_types(declared[name])
        stub = _add_body(declared[name], symbols.unused_name(f"{STUB}{number}"))
        symbols.add(stub)
        pointers[stub.sym_name] = _link(_External(name, function, Signature(stub)))
    return pointers


def _require_python_types(declaration: func.Func) -> None:
    for slot in Signature(declaration, "implemented in").results:
        if isinstance(slot, ArraySlot) and slot.ranked is None:
            raise declaration.error("cannot be implemented in Python: its result is unranked")


def _add_body(declaration: func.Func, stub_name: str) -> func.Func:
    """Gives the stub that the body calls, whose last result says whether all went well."""
    type = declaration.function_type
    stub = func.Func(stub_name, FunctionType(type.inputs, (*type.results, I1)))
    stub.sym_visibility, stub.loc = "private", declaration.loc
    declaration.attrs = {}
    b = Builder(declaration.body.append(Block(type.inputs)), declaration.loc)
    call = b.add(func.Call(stub_name, b.block.arguments, returns=stub.function_type.results))
    *results, succeeded = call.results
    b.add(cf.Assert(succeeded, "a Python callable raised an exception"))
    b.add(func.Return(results))
    return stub


def _link(external: _External) -> Any:
    name, in_python = external.signature.name, callback(external, None, ctypes.c_void_p)
    modules = with_support(exit_point(external.signature), [name])
    loaded = load_support(modules, {CALLBACK: address_of(in_python)})
    pointer: Any = ctypes.c_void_p(loaded.address(name))
    pointer.owners = loaded, in_python
    return pointer


class _External:
    def __init__(self, name: str, function: Callable[..., Any], signature: Signature) -> None:
        self.name, self.function, self.signature = spell_symbol(name), function, signature

    def __call__(self, frame: int) -> None:
        """The frame's results start as zeros, which stand for failure."""
        data = ctypes.string_at(frame, self.signature.frame_size)
        arguments = (
            slot.unpack(data).array(slot.dtypes[0])
            if isinstance(slot, ArraySlot)
            else slot.unpack(data)
            for slot in self.signature.arguments
        )
        packed = b"".join(self._pack(self.function(*arguments)))
        ctypes.memmove(frame + self.signature.results[0].offset, packed, len(packed))

    def _pack(self, returned: Any) -> Iterator[bytes]:
        *slots, succeeded = self.signature.results
        values = () if not slots else (returned,) if len(slots) == 1 else returned
        if not isinstance(values, tuple | list) or len(values) != len(slots):
            expected = count(len(slots), "result")
            raise TypeError(f"the external {self.name} must return {expected}, got {returned!r}")
        for position, (slot, value) in enumerate(zip(slots, values, strict=True)):
            try:
                yield _on_heap(slot, value) if isinstance(slot, ArraySlot) else slot.pack(value, [])
            except (TypeError, ValueError) as error:
                subject = f"result {position} of the external {self.name} ({slot.type})"
                raise restated(error, subject) from None
        yield succeeded.pack(True, [])


def _on_heap(slot: ArraySlot, value: object) -> bytes:
    """A row-major copy, which the program owns and may free."""
    array = np.array(as_array(value), order="C")
    numbers = slot.pack(array, [])[2 * WORD :]
    if not (address := libc.malloc(array.nbytes or 1)):
        raise MemoryError(f"cannot allocate {array.nbytes} bytes")
    ctypes.memmove(address, array.ctypes.data, array.nbytes)
    return struct.pack("PP", address, address) + numbers
