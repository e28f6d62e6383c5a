"""How a library pickles: as what it was made from. Pickles name `_unpickle` and `_Printed`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import ref

from minimlir.guard import compiling
from minimlir.interrupts import put_weakly
from minimlir.ir import Op, Value
from minimlir.ir.dense import Blob
from minimlir.ir.location import Location, Position, Source
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op

from .externals import Externals
from .library import Library
from .program import Options

# A scheduler unpickles the same function for each of its tasks, and drops it in between.
_unpickled: dict[bytes, ref[Library]] = {}
_recent: deque[Library] = deque(maxlen=8)


class _Printed(NamedTuple):
    """A module as flat data, which pickles however deep it nests."""

    text: str
    locations: list[Location]
    names: list[str]
    resources: Mapping[str, Blob] = {}

    @classmethod
    def of(cls, module: Op) -> _Printed:
        bare = module.clone()
        vars(bare)["resources"] = {}  # They travel as bytes.
        text = print_op(bare, Style(generic=True))  # The one form that leaves no op implicit.
        names = [value.name for value in _parameters(module)]
        return cls(text, _locations(module), names, getattr(module, "resources", {}))

    def parse(self) -> Op:
        module = parse_source(Source(self.text))
        vars(module)["resources"] |= self.resources
        for op, location in zip(module.walk(), self.locations, strict=True):
            op.loc = location
        for value, name in zip(_parameters(module), self.names, strict=True):
            value.name = name
        return module


def _locations(module: Op) -> list[Location]:
    """Each source is cut after the last line that a message may quote, since blobs follow."""
    locations = [op.loc for op in module.walk()]
    ends = dict(sorted((at for at in locations if isinstance(at, Position)), key=itemgetter(1)))
    cut = {
        source: Source(source.text[: source.text.find("\n", end) + 1 or None], source.name)
        for source, end in ends.items()
    }
    return [
        at._replace(source=cut[at.source]) if isinstance(at, Position) else at for at in locations
    ]


def _parameters(module: Op) -> list[Value]:
    bodies = [region for op in module.children() for region in op.regions if not region.is_empty]
    return [value for body in bodies for value in body.entry.arguments]


class Recipe:
    """The arguments of `minimlir.compile`, and a token by which a process knows them again."""

    def __init__(self, module: Op, options: Options, externals: Externals, paths: list[str]):
        self.module, self.settings = module, (options, externals, paths)
        self.token = os.urandom(16)

    def build(self) -> Library:
        return Library(self, self.module, *self.settings)

    @cached_property
    def _printed(self) -> _Printed:
        return _Printed.of(self.module)

    @compiling
    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.token, self._printed, *self.settings)


def _unpickle(token: bytes, printed: _Printed, *rest: Any) -> Library:
    return _known(token) or _rebuild(token, printed, *rest)


_land = _unpickle  # Its name in the pickles of earlier releases.


def _known(token: bytes) -> Library | None:
    return found() if (found := _unpickled.get(token)) else None


@compiling
def _rebuild(token: bytes, printed: _Printed, *rest: Any) -> Library:
    if (library := _known(token)) is None:
        recipe = Recipe(printed.parse(), *rest)
        recipe.token = token
        _recent.append(library := recipe.build())
        put_weakly(_unpickled, token, library)
    return library
