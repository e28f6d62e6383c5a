"""Calls a kernel, and turns a fault in it, such as a failed assertion, into an exception.

A guarded call first marks a landing place as `setjmp` does. A fault records which one it is, and
jumps there, and the buffers that the call has allocated are freed. In a loop that runs on threads,
the pool guards each thread's share, and repeats a fault in the caller after the join.

A Python function that the kernel calls may raise too. ctypes would print that and carry on. A `try`
is not enough, since Python can raise `KeyboardInterrupt` as a function begins. So native code
catches the exception and cancels the call, and the exception waits until that has ended.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_int64, c_uint64, c_void_p, py_object
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from minimlir.ir import LocatedError
from minimlir.lowering.checks.ops import POLL, ROOM
from minimlir.lowering.to_llvm.interface import FAIL, FAULT_VALUES, Fault

from . import streams, system
from .loader import LoadedCode
from .native import MethodDefinition, address_of, immortal, load_once, new_builtin, support_code

CALL, UNWIND = "minimlir.call", "minimlir.unwind_if_cancelled"
FOR_KERNELS = frozenset({FAIL, UNWIND, POLL, ROOM})
"""A kernel that imports one of these may fail."""
FOR_POOL = "minimlir.guard", "minimlir.current_call", "minimlir.handle_signals", FAIL, UNWIND
ALLOCATOR = {name: f"minimlir.{name}" for name in ("malloc", "calloc", "free")}
"""What stands in for each of C's functions."""
STUB = "minimlir.external."
"""Starts the name of the function through which a program calls a Python callable."""
_OPEN, _CANCEL, _CATCH = "minimlir.open_faults", "minimlir.cancel", "minimlir.catch"
_FREE_CAPSULE, _EMPTY_CACHE = "minimlir.free_capsule", "minimlir.empty_cache"
_OF_CACHE = "cache_lock", "idle_count", "idle_bytes"
_STACK_RESERVE = 256 << 10
"""Bytes of stack for what has no check: small frames, external functions and Python's callbacks."""
_TAKES_A_TUPLE = 0x1  # CPython's METH_VARARGS.
_Entry = ctypes.CFUNCTYPE(None, c_void_p)
_Guard = ctypes.CFUNCTYPE(c_int64, c_void_p, c_void_p, c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_raised: dict[int, BaseException] = {}
_HOOKS: dict[str, tuple[Any, ...]] = {  # What the runtime calls, with its result and arguments.
    "enter_python": (lambda: None, None),
    "find_stack_floor": (lambda: _stack_floor(), c_void_p),
    "record_allocation": (lambda call, *rest: call.add(*rest), None, py_object, c_uint64, c_uint64),
    "record_free": (lambda call, address: call.free(address), None, py_object, c_uint64),
}
_words = immortal({name: c_uint64() for name in (*_HOOKS, *_OF_CACHE, "main_thread")})
"""The runtime's variables that Python sets."""


class Call(ctypes.Structure):
    """What the threads of one call share, as faults.ll has it. It starts as zeros."""

    _fields_ = (
        ("values", c_int64 * FAULT_VALUES),
        ("in_python", py_object),
        ("stack_taken", c_int64),
        ("rest", c_int64 * 7),
    )


class _Integer(int):
    """A message has `{0:u}` for a value that is unsigned."""

    def __format__(self, spec: str) -> str:
        return str(self % 2**64 if spec == "u" else int(self))


def with_values(message: str, values: Iterable[int]) -> str:
    """A fault's message, with the numbers in place of `{0}`, `{1}` and so on."""
    return message.format(*map(_Integer, values))


@dataclass
class Kernel:
    """The machine code of one variant. It takes a frame of arguments, and writes results there."""

    address: int
    guard: int
    """The address of the function to call it through if it can fail, or else 0."""
    faults: Sequence[Fault]
    may_print: bool
    """Whether the streams must be flushed around it."""
    shares_memory: bool
    """Whether Python must follow its buffers, since they can reach a callable, a global or a check.
    """

    def __post_init__(self) -> None:
        if self.guard:  # The allocator's idle blocks go with it.
            self._cache = _new_capsule(self.address, None, runtime().address(_EMPTY_CACHE))

    def call(self, frame: object, call: Call) -> None:
        fault, thread = -1, threading.get_ident()
        if self.may_print:
            streams.before_call()
        try:
            if self.guard:
                fault = _Guard(self.guard)(self.address, frame, ctypes.byref(call))
            else:
                _Entry(self.address)(frame)
            if self.may_print:
                streams.after_call()
        finally:
            if thread in _raised:
                raise _raised.pop(thread)
        if fault >= 0:
            self.raise_fault(fault, *call.values)

    def raise_fault(self, number: int, *values: int) -> NoReturn:
        if (thread := threading.get_ident()) in _raised:
            raise _raised.pop(thread)
        location, message = self.faults[number]
        raise LocatedError(location, with_values(message, values))


@cache
def runtime() -> LoadedCode:
    text = "".join(map(support_code, ("faults", "polls", "heap", "cache"))) + system.code()
    own = CALL, _CANCEL, _FREE_CAPSULE, _EMPTY_CACHE
    exports = sorted({*own, *FOR_KERNELS, *FOR_POOL, *ALLOCATOR.values()})
    words = {f"minimlir.{name}": ctypes.addressof(word) for name, word in _words.items()}
    code = load_once(text, exports, words, _OPEN)
    for name, (function, *types) in _HOOKS.items():
        _words[name].value = address_of(immortal(_callback(code, function, *types)))
    _find_main_thread()
    system.in_child_of_fork(_find_main_thread)
    system.in_child_of_fork(_abandon_locked_cache)
    return code


def _stack_floor() -> int:
    """The lowest address that the calling thread may use. It is 1 if the system does not say."""
    lowest, size = system.stack()
    return lowest + min(_STACK_RESERVE, size // 2) or 1


def _abandon_locked_cache() -> None:
    """A thread that was changing it is not in the child."""
    for name in _OF_CACHE if _words["cache_lock"].value else ():
        _words[name].value = 0


def _find_main_thread() -> None:
    _words["main_thread"].value = threading.main_thread().ident or 0


def current_call() -> Call:
    """The call in which this thread is running a Python callable."""
    return Call.from_address(ctypes.CFUNCTYPE(c_void_p)(runtime().address(FOR_POOL[1]))())


def capsule_destructor() -> int:
    return runtime().address(_FREE_CAPSULE)


def owner_of(address: int) -> object:
    """An object that frees this allocation when it dies."""
    return _new_capsule(address, None, capsule_destructor())


def callback(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """A C function pointer. It returns 0 if `function` raises."""
    return _callback(runtime(), function, result, *arguments)


def _callback(code: LoadedCode, function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    definition = _definition(code.address(_CANCEL))
    catching = new_builtin(ctypes.addressof(definition), (function, _raised), None)
    return ctypes.CFUNCTYPE(result, *arguments)(catching)


@cache
def _definition(cancel: int) -> MethodDefinition:
    code = load_once(support_code("callbacks"), [_CATCH], {_CANCEL: cancel})
    return immortal(MethodDefinition(b"callback", code.address(_CATCH), _TAKES_A_TUPLE, None))
