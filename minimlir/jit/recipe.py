"""What a library is made from. It pickles, and turns into a library where it lands."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

from minimlir.guard import compiling
from minimlir.ir import Op, Value
from minimlir.ir.location import Location, Source
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op

from .program import Options

if TYPE_CHECKING:
    from .library import Library

# A scheduler unpickles the same function for each of its tasks, and drops it in between.
_landed: WeakValueDictionary[bytes, Library] = WeakValueDictionary()
_recent: deque[Library] = deque(maxlen=8)


class _Printed(NamedTuple):
    """A module as flat data, which pickles however deep it nests."""

    text: str
    locations: list[Location]
    names: list[str]

    @classmethod
    def of(cls, module: Op) -> _Printed:
        text = print_op(module, Style(generic=True))  # The one form that leaves no op implicit.
        return cls(text, [op.loc for op in module.walk()], [v.name for v in _parameters(module)])

    def parse(self) -> Op:
        module = parse_source(Source(self.text))
        for op, location in zip(module.walk(), self.locations, strict=True):
            op.loc = location
        for value, name in zip(_parameters(module), self.names, strict=True):
            value.name = name
        return module


def _parameters(module: Op) -> list[Value]:
    bodies = [region for op in module.children() for region in op.regions if not region.is_empty]
    return [value for body in bodies for value in body.entry.arguments]


class Recipe:
    def __init__(
        self,
        module: Op,
        options: Options,
        externals: Mapping[str, Callable[..., Any]],
        libraries: list[str],
    ) -> None:
        self.module, self.options = module, options
        self.externals, self.libraries = externals, libraries
        self.token = os.urandom(16)

    @cached_property
    def _printed(self) -> _Printed:
        return _Printed.of(self.module)

    @compiling()
    def __reduce__(self) -> tuple[Any, ...]:
        return _land, (self.token, self._printed, self.options, self.externals, self.libraries)


def _land(token: bytes, printed: _Printed, *rest: Any) -> Library:
    if (library := _landed.get(token)) is None:
        with compiling():
            from .library import Library  # Which imports this module.

            recipe = Recipe(printed.parse(), *rest)
            recipe.token = token
            _recent.append(library := _landed.setdefault(token, Library(recipe)))
    return library
