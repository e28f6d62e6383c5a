"""An op as far as it has been read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from minimlir.ir import Attribute, Invalid, Op, Region, Type
from minimlir.ir.location import LocationAttr

if TYPE_CHECKING:
    from .reader import Use

RESULTS = "->"
"""In place of a field's name in `Draft.types`: the types of all the results at once."""


class InvalidEnding(Invalid):
    """A fault to report where the parser has got to, not where the op began."""


class Argument(NamedTuple):
    """A block argument as the text declares it."""

    use: Use
    type: Type
    attrs: Mapping[str, Attribute] | None = None
    location: LocationAttr | None = None


class Draft:
    """The pieces of a format fill this in. Each mapping is keyed by the name of a field."""

    __slots__ = (
        "arguments",
        "attrs",
        "implied",
        "kind",
        "props",
        "regions",
        "successors",
        "types",
        "uses",
    )

    def __init__(self, kind: type[Op]) -> None:
        self.kind = kind
        self.uses: dict[str, Sequence[Use]] = {}
        self.types: dict[str, Sequence[Type]] = {}
        """Of operands and results. A field that is left out gets the type that its rule gives."""
        self.props: dict[str, Any] = kind.declaration.defaults.copy()
        self.attrs: dict[str, Attribute] = {}
        self.regions: dict[str, Sequence[Region]] = {}
        self.successors: dict[str, Sequence[Use]] = {}
        self.arguments: Sequence[Argument] = ()
        """Of the entry block of the op's first region, where the syntax names them before it."""
        self.implied: Iterable[Op] = ()
        """Ops that the syntax builds without spelling them. They take the op's location."""

    def set_attributes(self, entries: Mapping[str, Attribute]) -> None:
        """Take an attribute dictionary, in which some entries may be the op's properties."""
        declared = self.kind.declaration.props
        for key, attribute in entries.items():
            if key in declared:
                self.props[declared[key].name] = self.kind.decode_prop(key, attribute)
            else:
                self.attrs[key] = attribute
