"""Python functions that compiled code calls, and what becomes of their exceptions.

ctypes would print an exception and carry on. A `try` is not enough to prevent that, since Python
can raise `KeyboardInterrupt` as a function begins. So native code catches the exception and dooms
the guarded call, and the exception waits here until that call has ended.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from . import faults, support_code
from .native import MethodDefinition, new_builtin
from .resident import immortal, resident

_CATCH = "minimlir.catch"
_TAKES_A_TUPLE = 0x1  # CPython's METH_VARARGS.
_raised: dict[int, BaseException] = {}


def callback(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """A C function pointer. It returns 0 if `function` raises."""
    catching = new_builtin(ctypes.addressof(_definition()), (function, _raised), None)
    return ctypes.CFUNCTYPE(result, *arguments)(catching)


def raise_pending() -> None:
    if _raised and threading.get_ident() in _raised:
        raise _raised.pop(threading.get_ident())


@cache
def _definition() -> MethodDefinition:
    imports = {faults.DOOM: faults.runtime().address(faults.DOOM)}
    code = resident(support_code("callbacks"), [_CATCH], imports)
    return immortal(MethodDefinition(b"callback", code.address(_CATCH), _TAKES_A_TUPLE, None))
