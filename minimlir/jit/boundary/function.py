"""A compiled function as a Python callable."""

from __future__ import annotations

from functools import partial
from typing import Any, NoReturn, Self

from minimlir.ir.attributes import spell_symbol
from minimlir.jit.program import Inspection

from .caller import Caller


class Function(partial[Any]):
    """Gives None, the one result, or a tuple of results. The GIL is released while it runs."""

    # Through a `partial`, and through no `__call__` of our own, a call runs no Python.
    __name__: str
    _caller: Caller

    def __new__(cls, caller: Caller) -> Self:
        self = super().__new__(cls, caller.dispatcher.in_front_of(caller))
        self.__name__, self._caller = caller.signature.name, caller
        return self

    def inspect(self, *arguments: object) -> Inspection:
        """The code that a call with these arguments would run. Nothing is called."""
        return self._caller.inspect(arguments)

    def __repr__(self) -> str:
        return f"<compiled function {spell_symbol(self.__name__)} : {self._caller.signature.type}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {self!r}; compile its program in the other process")
