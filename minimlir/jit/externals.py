"""Python callables as the bodies of functions that a program only declares.

The declaration is given a body. That calls a stub, which hands Python a frame, and then asserts
that the callable succeeded: an exception leaves compiled code as any other fault does.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.dialects import cf, func
from minimlir.ir import I1, Block, Builder, Error, FunctionType, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, suggestion

from .boundary.arrays import ArraySlot, as_array
from .boundary.signature import Signature, restated
from .boundary.thunks import CALLBACK, exit_point
from .descriptor import WORD, Array, Descriptor
from .host import host
from .runtime.faults import STUB, callback, current_call
from .runtime.heap import HeapCall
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
    modules = with_support(exit_point(external.signature), [name], host())
    loaded = load_support(modules, {CALLBACK: address_of(in_python)})
    pointer: Any = ctypes.c_void_p(loaded.address(name))
    pointer.owners = loaded, in_python
    return pointer


class _BufferCopy(NamedTuple):
    """A copy of some memory, and the arguments that view it, by position."""

    original: Array
    copy: Array
    arrays: dict[int, Array]


class _External:
    def __init__(self, name: str, function: Callable[..., Any], signature: Signature) -> None:
        self.name, self.function, self.signature = spell_symbol(name), function, signature
        slots = *signature.arguments, *signature.results
        self._has_arrays = any(isinstance(slot, ArraySlot) for slot in slots)

    def __call__(self, frame: int) -> None:
        """The frame's results start as zeros, which stand for failure."""
        data = ctypes.string_at(frame, self.signature.frame_size)
        shared = current_call().in_python if self._has_arrays else None
        slots = self.signature.arguments
        arguments: list[Any] = [slot.unpack(data) for slot in slots]
        unowned = {}
        for at, (slot, memref) in enumerate(zip(slots, arguments, strict=True)):
            if not isinstance(slot, ArraySlot) or shared is None:
                continue
            if slot.is_tensor or 0 in memref.sizes:  # The program may reuse a tensor's buffer.
                arguments[at] = memref.array(slot.dtypes[0]).copy()
            elif (array := shared.share(memref, slot.dtypes[0])) is None:
                unowned[at] = memref
            else:
                arguments[at] = array
        stand_ins = [*_buffer_copies(unowned, slots)]
        for at, array in (item for each in stand_ins for item in each.arrays.items()):
            arguments[at] = array
        returned = self.function(*arguments)
        for original, copy, _ in stand_ins:
            np.copyto(original, copy, where=original != copy)  # It may be a constant of C's.
        packed = b"".join(self._pack(returned, shared))
        ctypes.memmove(frame + self.signature.results[0].offset, packed, len(packed))

    def _pack(self, returned: Any, shared: HeapCall | None) -> Iterator[bytes]:
        *slots, succeeded = self.signature.results
        values = () if not slots else (returned,) if len(slots) == 1 else returned
        if not isinstance(values, tuple | list) or len(values) != len(slots):
            expected = count(len(slots), "result")
            raise TypeError(f"the external {self.name} must return {expected}, got {returned!r}")
        for position, (slot, value) in enumerate(zip(slots, values, strict=True)):
            try:
                if isinstance(slot, ArraySlot) and shared:
                    yield _on_heap(slot, value, shared)
                else:
                    yield slot.pack(value, [])
            except (TypeError, ValueError) as error:
                subject = f"result {position} of the external {self.name} ({slot.type})"
                raise restated(error, subject) from None
        yield succeeded.pack(True, [])


def _buffer_copies(
    memrefs: Mapping[int, Descriptor], slots: Sequence[Any]
) -> Iterator[_BufferCopy]:
    """One copy of the bytes of each buffer, for memory that nothing can keep alive."""
    by_buffer: dict[int, dict[int, Descriptor]] = {}
    for at, memref in memrefs.items():
        by_buffer.setdefault(memref.allocated, {})[at] = memref
    for views in by_buffer.values():
        dtypes = {at: slots[at].dtypes[0] for at in views}
        bounds = [byte_bounds(memref.array(dtypes[at])) for at, memref in views.items()]
        low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
        original = Descriptor(0, low, 0, (high - low,), (1,)).array(np.dtype(np.uint8))
        shift = (copy := original.copy()).ctypes.data - low
        moved = {at: x._replace(aligned=x.aligned + shift) for at, x in views.items()}
        yield _BufferCopy(
            original, copy, {at: x.array(dtypes[at], copy) for at, x in moved.items()}
        )


def _on_heap(slot: ArraySlot, value: object, shared: HeapCall) -> bytes:
    """A row-major copy, which the program owns and may free."""
    array = np.array(as_array(value), order="C")
    numbers = slot.pack(array, [])[2 * WORD :]
    if not (address := libc.malloc(array.nbytes or 1)):
        raise MemoryError(f"cannot allocate {array.nbytes} bytes")
    if not shared.program.outline.frees_for_itself:
        shared.add(address, array.nbytes)
    ctypes.memmove(address, array.ctypes.data, array.nbytes)
    return struct.pack("PP", address, address) + numbers
