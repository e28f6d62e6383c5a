"""The op that spells out its maps, iterators and body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import AffineMap, Attribute, Invalid, prop
from minimlir.ir.attributes import DictAttr
from minimlir.ir.kinds import STRING, ListOf, QuotedEnum
from minimlir.syntax.directives import Results
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .structured import MAPS, PARALLEL, REDUCTION, Segmented
from .syntax import InsOuts


class _Traits(Piece):
    """`{indexing_maps = [...], iterator_types = [...]}`: the properties, or an alias of them."""

    grammar = "ATTRIBUTE"

    def read(self, draft: Draft, *items: Attribute) -> None:
        if not isinstance(items[0], DictAttr):
            raise Invalid(f"expected a dictionary of maps and iterators, but found {items[0]}")
        draft.set_attributes(dict(items[0].entries))

    def write(self, op: Generic, printer: Printer) -> str:
        words = ListOf(STRING).encode(op.iterator_types)
        return printer.show(DictAttr.of(op.encoded_props() | {"iterator_types": words}))


class _Attrs(Piece):
    """`attrs = {...}`, if it has any besides its properties."""

    grammar = '("attrs" "=" DICT)?'
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.set_attributes(items[0] if items else {})

    def write(self, op: Generic, printer: Printer) -> str:
        return f" attrs =  {printer.show(DictAttr.of(op.attrs))}" if op.attrs else ""


class _Body(Piece):
    """`{ body }`, whose terminator is written even if it yields nothing."""

    grammar = "REGION"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.regions["body"] = items

    def write(self, op: Generic, printer: Printer) -> str:
        return printer.region(op.body)


class Generic(Segmented, name="linalg.generic"):
    """Any computation on elements whose indices are affine in a nest of loops."""

    indexing_maps: tuple[AffineMap, ...] = prop(MAPS)
    iterator_types: tuple[str, ...] = prop(
        ListOf(QuotedEnum(f"{PARALLEL} {REDUCTION}", "linalg.iterator_type"))
    )
    doc: str | None = prop(STRING, default=None)
    library_call: str | None = prop(STRING, default=None)
    syntax = (_Traits(), InsOuts(), _Attrs(), _Body(), Results(bare=True))

    @property
    def maps(self) -> Sequence[AffineMap]:
        return self.indexing_maps

    @property
    def iterators(self) -> Sequence[str]:
        return self.iterator_types
