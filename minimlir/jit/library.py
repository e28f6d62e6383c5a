"""A compiled module: its public functions, by name."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from minimlir.guard import compiling
from minimlir.ir import Error
from minimlir.ir.diagnostics import listed, suggestion

from .boundary.signature import Signature
from .caller import Caller
from .outline import Inspection
from .program import Program

if TYPE_CHECKING:
    from .profile import Profile


class _NoSuchFunction(Error, AttributeError, KeyError):
    __str__ = Exception.__str__  # A KeyError would put its message in quotes.


class _CopiedAsItself:
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Function(_CopiedAsItself):
    """Gives None, the one result, or a tuple of results. The GIL is released while it runs."""

    # With `__call__` in a slot, each function has its own, and a call runs no Python.
    __slots__ = ("__call__",)

    def __init__(self, caller: Caller, recipe: object) -> None:
        self.__call__ = caller.dispatcher.in_front_of(caller)
        self._caller, self._recipe = caller, recipe
        self.__name__ = self.__qualname__ = caller.signature.name
        self.__signature__ = caller.signature.in_python
        self.__doc__ = f"{caller.signature}\n\n{Function.__doc__}"

    def inspect(self, /, *arguments: object, **keywords: object) -> Inspection:
        """The code that a call with these arguments would run. Nothing is called."""
        return self._caller.inspect(arguments, keywords)

    def profile(self, /, *arguments: object, **keywords: object) -> Profile:
        """Makes this call with a clock round each loop nest, and gives them, slowest first."""
        return self._caller.profile(arguments, keywords)[1]

    def __repr__(self) -> str:
        return f"<compiled function {self._caller.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._recipe, self.__name__)


class Library(_CopiedAsItself):
    """`library.name` and `library["name"]` are functions. Iterating gives their names."""

    def __init__(self, recipe: object, program: Program) -> None:
        """`recipe` is pickled in its place."""
        self.__recipe, self.__program = recipe, program
        self.__defined, self.__signatures = program.outline.is_public, program.outline.signatures
        program.check()
        self.__functions: dict[str, Function] = {}
        self.__doc__ = "\n".join([f"{Library.__doc__}\n", *map(str, self.__signatures.values())])

    def __iter__(self) -> Iterator[str]:
        return (name for name, is_public in self.__defined.items() if is_public)

    def __getitem__(self, name: str) -> Function:
        if name not in self.__functions:
            if name not in self.__defined:
                hint = suggestion(str(name), self) or f"; it has {listed(self) or 'none'}"
                raise _NoSuchFunction(f"the library has no function '{name}'{hint}")
            if not self.__defined[name]:
                raise _NoSuchFunction(f"the function '{name}' is private")
            self.__functions.setdefault(name, self.__make(name))
        return self.__functions[name]

    @compiling
    def __make(self, name: str) -> Function:
        program = self.__program
        signature = self.__signatures.get(name) or Signature(program.compiler.functions[name])
        return Function(Caller(signature, program), self.__recipe)

    def __getattr__(self, name: str) -> Function:
        vars(self)[name] = function = self[name]  # So that the next look-up runs no Python.
        return function

    def __dir__(self) -> list[str]:
        return [*self]

    def __repr__(self) -> str:
        return f"<compiled library: {listed(self)}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self.__recipe.__reduce__()
