"""The kinds of property that several llvm ops share, and their syntax."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from minimlir.ir import I32, I64, IntegerAttr, Op, prop
from minimlir.ir.interned import Show
from minimlir.ir.kinds import Enum, Flags, Int
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

NO_FLAGS = frozenset[str]()


class BitFlags(Flags):
    """Flags that the generic form packs into an i32. `bits` gives what each word sets."""

    def __init__(self, bits: Mapping[str, int], separator: str) -> None:
        super().__init__(" ".join(bits), "", separator)
        self.bits = bits

    def encode(self, value: frozenset[str]) -> IntegerAttr:
        number = 0
        for word in value:
            number |= self.bits[word]
        return IntegerAttr(number, I32)

    def decode(self, attribute: Any) -> frozenset[str]:
        self.require(isinstance(attribute, IntegerAttr), attribute)
        words = frozenset(w for w, bits in self.bits.items() if attribute.value & bits == bits)
        self.require(self.encode(words) is attribute, attribute)
        return words


class _WrapFlags(BitFlags):
    """`inbounds|nuw`. In bounds implies `nusw`, which is then left unsaid."""

    grammar = 'WORD ("|" WORD)*'

    def decode(self, attribute: Any) -> frozenset[str]:
        return self.read(*super().decode(attribute))

    def read(self, *items: str) -> frozenset[str]:
        words = super().read(*items)
        return words - {"nusw"} if "inbounds" in words else words

    def write(self, value: frozenset[str], show: Show) -> str:
        return super().write(value, show)[1:-1]


def is_alignment(value: int) -> bool:
    return 0 <= value <= 1 << 32 and value.bit_count() <= 1


_FAST = "nnan ninf nsz arcp contract afn reassoc"
FASTMATH = Flags(_FAST, "llvm.fastmath", ", ", {"fast": _FAST})
OVERFLOW = BitFlags({"nsw": 1, "nuw": 2}, ", ")
NO_WRAP = _WrapFlags({"inbounds": 3, "nusw": 2, "nuw": 4}, "|")
ALIGNMENT = Int(I64, "a power of two up to 2^32", is_alignment)
LINKAGE = Enum(
    "external private internal available_externally linkonce linkonce_odr weak weak_odr common "
    "appending extern_weak",
    "llvm.linkage",
)
CONVENTION = Enum("ccc fastcc coldcc tailcc preserve_mostcc preserve_allcc", "llvm.cconv")
VISIBILITY = Enum("default hidden protected")
UNNAMED_ADDR = Enum("none local_unnamed_addr unnamed_addr")


class WithFastMath(Op):
    """An op whose floating point may be loosened by flags."""

    fastmath: frozenset[str] = prop(FASTMATH, key="fastmathFlags", default=NO_FLAGS, kw_only=True)


class Keyword(Piece):
    """`keyword`: an enum's word. The first may be left out, and prints only with `always`."""

    spaced = False

    def __init__(self, name: str, kind: Enum, always: bool = False) -> None:
        self.props, self.unsaid = (name,), None if always else kind.words[0]
        self.grammar = f"{name}_word?"
        self.rules = f"!{name}_word: " + " | ".join(f'"{word}"' for word in kind.words)

    def read(self, draft: Draft, *items: Any) -> None:
        if items:
            draft.props[self.props[0]] = items[0][0]

    def write(self, op: Op, printer: Printer) -> str:
        word = op.props[self.props[0]]
        return "" if word == self.unsaid else f" {word}"
