"""A compiled function as a Python callable."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, Self

from minimlir.jit.program import Inspection
from minimlir.jit.recipe import Recipe

from .caller import Caller


class Function(partial[Any]):
    """Gives None, the one result, or a tuple of results. The GIL is released while it runs."""

    # Through a `partial`, and through no `__call__` of our own, a call runs no Python.
    __name__: str
    _caller: Caller
    _recipe: Recipe

    def __new__(cls, caller: Caller, recipe: Recipe) -> Self:
        self = super().__new__(cls, caller.dispatcher.in_front_of(caller))
        signature = caller.signature
        self.__name__, self._caller, self._recipe = signature.name, caller, recipe
        vars(self).update(
            __signature__=signature.in_python, __doc__=f"{signature}\n\n{cls.__doc__}"
        )
        return self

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
