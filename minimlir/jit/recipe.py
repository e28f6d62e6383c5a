"""A library pickles as what it was made from, and is saved with what its compiler has made too.

Files name `_unpickle`, `_Printed`, `Options`, `Blob` and the classes of locations.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

from minimlir.cache import replacing
from minimlir.guard import compiling
from minimlir.interrupts import put_weakly
from minimlir.ir import Error, Op, Value
from minimlir.ir.dense import Blob
from minimlir.ir.location import Location, Source

from . import archive
from .library import Library
from .program import Options, Program
from .runtime.symbols import Symbols, load_library
from .stored import SUPPORT, toolchain

if TYPE_CHECKING:
    from .externals import Externals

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
        from minimlir.syntax.printer import Style, print_op

        bare = module.clone()
        vars(bare)["resources"] = {}  # They travel as bytes.
        text = print_op(bare, Style(generic=True))  # The one form that leaves no op implicit.
        names = [value.name for value in _parameters(module)]
        return cls(text, [op.loc for op in module.walk()], names, getattr(module, "resources", {}))

    def parse(self) -> Op:
        from minimlir.syntax.parser import parse_source

        module = parse_source(Source(self.text))
        vars(module)["resources"] |= self.resources
        for op, location in zip(module.walk(), self.locations, strict=True):
            op.loc = location
        for value, name in zip(_parameters(module), self.names, strict=True):
            value.name = name
        return module


def _parameters(module: Op) -> list[Value]:
    bodies = [region for op in module.children() for region in op.regions if not region.is_empty]
    return [value for body in bodies for value in body.entry.arguments]


class Recipe:
    """The arguments of `minimlir.compile`, and a token by which a process knows them again."""

    def __init__(
        self, given: Op | _Printed, options: Options, externals: Externals, paths: list[str]
    ) -> None:
        self._given, self.settings = given, (options, externals, paths)
        self.token = os.urandom(16)

    @compiling
    def build(self, products: dict[object, Any] | None = None) -> Library:
        """With the `products` of an earlier library, a printed module may never be parsed."""
        options, externals, paths = self.settings
        given, symbols = self._given, list[Symbols]()
        if externals:
            from .externals import define_externals

            given = given.clone() if isinstance(given, Op) else given.parse()
            symbols.append(define_externals(given, externals))
        symbols += map(load_library, paths)
        module = cache(given.parse if isinstance(given, _Printed) else lambda: given)
        program = Program(module, options, symbols, products=products)
        self.products = program.products
        return Library(self, program)

    @cached_property
    def printed(self) -> _Printed:
        return _Printed.of(self._given) if isinstance(self._given, Op) else self._given

    @compiling
    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.token, self.printed, *self.settings)


def _unpickle(token: bytes, printed: _Printed, *rest: Any) -> Library:
    return _known(token) or _rebuild(token, printed, *rest)


_land = _unpickle  # Its name in the pickles of earlier releases.


def _known(token: bytes) -> Library | None:
    return found() if (found := _unpickled.get(token)) else None


@compiling
def _rebuild(token: bytes, printed: _Printed, *rest: Any) -> Library:
    if (library := _known(token)) is None:
        recipe = Recipe(printed, *rest)
        recipe.token = token
        _recent.append(library := recipe.build())
        put_weakly(_unpickled, token, library)
    return library


@compiling
def save(library: Library, path: str | os.PathLike[str]) -> None:
    if not isinstance(library, Library):
        raise TypeError(f"expected a library from minimlir.compile, got {type(library).__name__}")
    recipe = vars(library)["_Library__recipe"]  # Its attributes are its functions.
    made = {toolchain().hex(): (recipe.products, {**SUPPORT})}  # Only this toolchain finds these.
    try:
        with replacing(Path(os.path.realpath(path))) as file:
            archive.write(file, {"recipe": (recipe.printed, *recipe.settings), **made})
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise Error(f"cannot write '{path}': {error.strerror}") from None


@compiling
def load(path: str | os.PathLike[str]) -> Library:
    try:
        with Path(path).open("rb") as file:
            sections = archive.read(file)
    except (OSError, Error) as error:
        raise Error(f"cannot load '{path}': {getattr(error, 'strerror', error)}") from None
    products, support = sections.get(toolchain().hex(), lambda: (None, {}))()
    SUPPORT.update(support)
    return Recipe(*sections["recipe"]()).build(products)
