"""What named ops share: the name stands for the maps and the body, which the text leaves out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from minimlir.ir import AffineMap, Attribute, Block, Builder, Invalid, Value, prop
from minimlir.ir.diagnostics import count
from minimlir.ir.kinds import Enum
from minimlir.syntax.directives import Results
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import AttrDict, Piece
from minimlir.syntax.printer import Printer

from .structured import MAPS, Segmented, Yield
from .syntax import InsOuts, implied_body

Props = Mapping[str, Any]
CAST = Enum("cast_signed cast_unsigned", "linalg.type_fn")
MEMOIZED = "linalg.memoized_indexing_maps"
"""Where MLIR caches some ops' maps. It shows in the generic form, and is never relied on here."""


class _Attributes(AttrDict):
    def entries(self, op: Any) -> dict[str, Attribute]:
        return {key: value for key, value in super().entries(op).items() if key != MEMOIZED}


class _Body(Piece):
    """`{attributes}` may also follow the operands. Only then can the body be built."""

    grammar = "DICT?"
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        kind = draft.kind
        assert issubclass(kind, Named)
        draft.set_attributes(items[0] if items else {})
        ins, outs = draft.types["inputs"], draft.types["inits"]
        b = implied_body(draft, [*ins, *outs])
        try:
            kind.require_counts(draft.props, len(ins), len(outs))
            draft.attrs |= kind.implied_attributes(draft.props)
            kind.fill_body(b, draft.props)
        except Invalid as fault:
            raise Invalid(f"'{kind.name}' op {fault}") from None

    def write(self, op: Named, printer: Printer) -> str:
        return ""


class Named(Segmented):
    """An op with one output. Its class methods take the properties, as the parser has no op yet."""

    syntax: ClassVar[tuple[str | Piece, ...]] = (
        _Attributes(),
        InsOuts(),
        _Body(),
        Results(bare=True),
    )

    @classmethod
    def arity(cls, props: Props) -> int:
        raise NotImplementedError

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        """The output's new element, from the inputs' elements and its old one."""
        raise NotImplementedError

    @classmethod
    def implied_attributes(cls, props: Props) -> dict[str, Attribute]:
        return {}

    @classmethod
    def require_counts(cls, props: Props, ins: int, outs: int) -> None:
        if (ins, outs) != (arity := cls.arity(props), 1):
            raise Invalid(f"needs {count(arity, 'input')} and 1 output, but has {ins} and {outs}")

    @classmethod
    def fill_body(cls, b: Builder, props: Props) -> None:
        value = cls.compute(b, props, *b.block.arguments)
        if value.type is not (wanted := b.block.arguments[-1].type):
            raise Invalid(f"computes {value.type}, but its output holds {wanted}")
        b.add(Yield([value]))

    def verify_definition(self) -> None:
        self.require_counts(self.props, len(self.ins), len(self.outs))

    def verify(self) -> None:
        super().verify()
        # The generic form takes any body, but the custom form must be able to imply one.
        self.fill_body(Builder(Block(self.body.entry.argument_types)), self.props)


class _GivenMaps(Piece):
    """`indexing_maps = [...]`, unless they are the op's usual ones."""

    grammar = '("indexing_maps" "=" ATTRIBUTE)?'
    props = ("indexing_maps",)
    spaced = False

    def read(self, draft: Draft, *items: Attribute) -> None:
        if items:
            draft.set_attributes({"indexing_maps": items[0]})

    def write(self, op: Remappable, printer: Printer) -> str:
        if op.maps == op.default_maps:
            return ""
        return f" indexing_maps = {MAPS.write(op.maps, printer.show)}"


class Remappable(Named):
    """A named op whose maps may be replaced, to transpose or broadcast its operands."""

    indexing_maps: tuple[AffineMap, ...] | None = prop(MAPS, default=None, kw_only=True)
    syntax = (_GivenMaps(), *Named.syntax)

    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @property
    def maps(self) -> Sequence[AffineMap]:
        return self.default_maps if self.indexing_maps is None else self.indexing_maps

    def encoded_props(self) -> dict[str, Attribute]:
        return super().encoded_props() | {"indexing_maps": MAPS.encode(self.maps)}
