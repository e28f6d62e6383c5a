"""A compiled function as a Python callable."""

from __future__ import annotations

import operator
from typing import Any, Self

from minimlir.jit.program import Inspection
from minimlir.jit.recipe import Recipe

from .caller import Caller


class Function:
    """Gives None, the one result, or a tuple of results. The GIL is released while it runs."""

    # With `__call__` in a slot, each function has its own, and a call runs no Python.
    __slots__ = ("__call__", "__dict__", "__weakref__")

    def __init__(self, caller: Caller, recipe: Recipe) -> None:
        self.__call__ = caller.dispatcher.in_front_of(caller)
        self._caller, self._recipe = caller, recipe
        self.__name__ = self.__qualname__ = caller.signature.name
        self.__signature__ = caller.signature.in_python
        self.__doc__ = f"{caller.signature}\n\n{Function.__doc__}"

    def inspect(self, /, *arguments: object, **keywords: object) -> Inspection:
        """The code that a call with these arguments would run. Nothing is called."""
        return self._caller.inspect(arguments, keywords)

    def __repr__(self) -> str:
        return f"<compiled function {self._caller.signature}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._recipe, self.__name__)
