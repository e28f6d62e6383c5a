"""A compiled module: its public functions, by name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from minimlir.guard import compiling
from minimlir.ir import Error, LocatedError
from minimlir.ir.diagnostics import listed, suggestion
from minimlir.ir.symbols import defined_functions

from .boundary.caller import Caller
from .boundary.externals import define_externals
from .boundary.function import Function
from .boundary.signature import Signature
from .exports import is_public
from .program import Program
from .recipe import Recipe
from .runtime import Symbols, load_library


class _NoSuchFunction(Error, AttributeError, KeyError):
    __str__ = Exception.__str__  # A KeyError would put its message in quotes.


class Library:
    """`library.name` and `library["name"]` are functions. Iterating gives their names."""

    @compiling()
    def __init__(self, recipe: Recipe) -> None:
        self.__recipe = recipe
        module = recipe.module.clone() if recipe.externals else recipe.module
        self.__defined = defined_functions(module)
        self.__signatures: dict[str, Signature] = {}
        for name in self:
            # Others may call a function that Python cannot. It is an error only to ask for it.
            with suppress(LocatedError):
                self.__signatures[name] = Signature(self.__defined[name])
        symbols: list[Symbols] = [define_externals(module, recipe.externals)]
        symbols += map(load_library, recipe.libraries)
        self.__program = Program(module, recipe.options, symbols)
        self.__program.check([*self.__signatures])
        self.__functions: dict[str, Function] = {}
        self.__doc__ = "\n".join([f"{Library.__doc__}\n", *map(str, self.__signatures.values())])

    def __iter__(self) -> Iterator[str]:
        return (name for name, op in self.__defined.items() if is_public(op))

    def __getitem__(self, name: str) -> Function:
        if name not in self.__functions:
            if name not in self.__defined:
                hint = suggestion(str(name), self) or f"; it has {listed(self) or 'none'}"
                raise _NoSuchFunction(f"the library has no function '{name}'{hint}")
            if not is_public(self.__defined[name]):
                raise _NoSuchFunction(f"the function '{name}' is private")
            with compiling():
                signature = self.__signatures.get(name) or Signature(self.__defined[name])
                function = Function(Caller(signature, self.__program), self.__recipe)
            self.__functions.setdefault(name, function)
        return self.__functions[name]

    def __getattr__(self, name: str) -> Function:
        vars(self)[name] = function = self[name]  # So that the next look-up runs no Python.
        return function

    def __dir__(self) -> list[str]:
        return [*self]

    def __repr__(self) -> str:
        return f"<compiled library: {listed(self)}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.__recipe.__reduce__()
