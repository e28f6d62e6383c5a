"""A library in a file: its recipe, for any release, and its compiler's products, for this one."""

from __future__ import annotations

import os
from pathlib import Path

from minimlir.cache import replacing
from minimlir.guard import compiling
from minimlir.ir import Error

from . import archive
from .library import Library, parts_of
from .recipe import Recipe
from .stored import SUPPORT, toolchain


@compiling
def save(library: Library, path: Path) -> None:
    if not isinstance(library, Library):
        raise TypeError(f"expected a library from minimlir.compile, got {type(library).__name__}")
    recipe, program = parts_of(library)
    sections = {"recipe": (recipe.printed, *recipe.settings)}
    try:
        with replacing(Path(os.path.realpath(path))) as file:
            archive.write(file, {**sections, toolchain().hex(): (program.products, {**SUPPORT})})
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise Error(f"cannot write '{path}': {error.strerror}") from None


@compiling
def load(path: Path) -> Library:
    try:
        with path.open("rb") as file:
            sections = archive.read(file)
    except (OSError, Error) as error:
        raise Error(f"cannot load '{path}': {getattr(error, 'strerror', error)}") from None
    products, support = sections.get(toolchain().hex(), lambda: (None, {}))()
    SUPPORT.update(support)
    return Recipe(*sections["recipe"]()).build(products)
