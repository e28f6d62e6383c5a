"""The kinds of property that an op can declare.

An op holds each property as a plain Python value. Its kind converts that to and from the attribute
of the generic form, and spells it in the custom form.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterable, Mapping
from operator import index
from typing import Any

from .affine_map import AffineMap, IntegerSet
from .attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRefAttr,
    spell_symbol,
    wrap,
)
from .diagnostics import Invalid, listed, suggestion
from .interned import Attribute, Show, Type
from .layout import DYNAMIC, Extent
from .strings import quote
from .types import F64, I32, I64, INDEX, IntegerLike, IntegerType


class Kind:
    """By default a property is an attribute, held and written as it is."""

    grammar = "ATTRIBUTE"
    """The lark expression for the property's custom form."""

    def __init__(self, description: str = "an attribute", holds: Any = Attribute) -> None:
        self.description, self.holds = description, holds

    def __repr__(self) -> str:
        return f"<the kind of property that is {self.description}>"

    @property
    def form(self) -> str:
        """What to give in Python, for messages."""
        return self.description

    def hold(self, given: Any) -> Any:
        """What an op keeps for a value from Python. A `TypeError` or `Invalid` refuses it."""
        if not isinstance(given, self.holds):
            raise TypeError
        return given

    def encode(self, value: Any) -> Attribute | None:
        """The attribute for `value`, or None if the generic form leaves it out."""
        attribute: Attribute = value
        return attribute

    def decode(self, attribute: Any) -> Any:
        self.require(isinstance(attribute, self.holds), attribute)
        return attribute

    def require(self, holds: bool, found: object) -> None:
        if not holds:
            raise Invalid(f"expected {self.description}, but got {found}")

    def read(self, *items: Any) -> Any:
        """The value, from what `grammar` matched."""
        return self.decode(items[0])

    def write(self, value: Any, show: Show) -> str:
        attribute = self.encode(value)
        return show(attribute) if attribute else ""


class TypeKind(Kind):
    grammar = "TYPE"


class Int(Kind):
    grammar = "INTEGER"

    def __init__(
        self, type: IntegerLike, what: str = "", accepts: Callable[[int], bool] = lambda _: True
    ) -> None:
        super().__init__(f"{what or 'an integer'} of type {type}")
        self.type, self.what, self.accepts = type, what, accepts

    @property
    def form(self) -> str:
        return f"an int that fits in {self.type}" + (self.what and f" and is {self.what}")

    def hold(self, given: Any) -> int:
        return self.read(index(given))

    def encode(self, value: int) -> Attribute:
        return IntegerAttr.of(value, self.type)

    def decode(self, attribute: Any) -> int:
        self.require(isinstance(attribute, IntegerAttr) and attribute.type is self.type, attribute)
        return self.read(attribute.value)

    def read(self, *items: int) -> int:
        value = items[0]
        self.require(wrap(value, self.type) == value and self.accepts(value), value)
        return value

    def write(self, value: int, show: Show) -> str:
        return str(value)


class _Bitwise(float):
    """Two of these are equal only if their bits are, so CSE tells 0.0 from -0.0."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _Bitwise):
            return struct.pack("d", self) == struct.pack("d", other)
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(float(self)) if self.real == self.real else 0


class Float(Kind):
    grammar = "NUMBER"

    def hold(self, given: Any) -> float:
        if not hasattr(given, "__float__"):
            raise TypeError
        return _Bitwise(given)

    def encode(self, value: float) -> Attribute:
        return FloatAttr.of(float(value), F64)

    def decode(self, attribute: Any) -> float:
        self.require(isinstance(attribute, FloatAttr) and attribute.type is F64, attribute)
        return _Bitwise(attribute.value)

    def read(self, *items: str) -> float:
        (literal,) = items
        if "x" not in literal:
            return _Bitwise(literal)
        self.require(literal[0] != "-" and int(literal, 16) < 2**64, literal)
        return self.decode(FloatAttr(int(literal, 16), F64))

    def write(self, value: float, show: Show) -> str:
        return F64.format.spell(F64.format.encode(float(value)))


class Bool(Kind):
    """True is the attribute `yes`. False is `no`, or no attribute at all."""

    form = "True or False"

    def __init__(self, yes: Attribute, no: Attribute | None) -> None:
        super().__init__("a unit attribute" if yes is UNIT else "true or false")
        self.yes, self.no = yes, no

    def hold(self, given: Any) -> bool:
        self.require(given in (True, False), given)
        return bool(given)

    def encode(self, value: bool) -> Attribute | None:
        return self.yes if value else self.no

    def decode(self, attribute: Any) -> bool:
        no = FALSE if self.yes is TRUE else self.no
        self.require(attribute in (self.yes, no), attribute)
        return attribute is self.yes


class String(Kind):
    grammar = "STRING"
    form = "a str"

    def hold(self, given: Any) -> str:
        self.require(isinstance(given, str), given)
        return str(given)

    def encode(self, value: str) -> Attribute:
        return StringAttr(value)

    def decode(self, attribute: Any) -> str:
        self.require(isinstance(attribute, StringAttr), attribute)
        return str(attribute.value)

    def read(self, *items: str) -> str:
        return items[0]

    def write(self, value: str, show: Show) -> str:
        return quote(value)


class SymbolName(String):
    grammar = "SYMBOL"

    def write(self, value: str, show: Show) -> str:
        return spell_symbol(value)


class SymbolUse(SymbolName):
    def encode(self, value: str) -> Attribute:
        return SymbolRefAttr((value,))

    def decode(self, attribute: Any) -> str:
        self.require(isinstance(attribute, SymbolRefAttr) and len(attribute.path) == 1, attribute)
        return str(attribute.path[0])


class IntArray(Kind):
    grammar = '"[" _list{INTEGER}? "]"'
    form = "a tuple of ints"

    def __init__(self, element: IntegerType) -> None:
        super().__init__(f"an array<{element}>")
        self.element = element

    def hold(self, given: Any) -> tuple[Any, ...]:
        return self.read(*map(index, given))

    def encode(self, value: Iterable[Any]) -> Attribute:
        return DenseArrayAttr(self.element, tuple(value))

    def decode(self, attribute: Any) -> tuple[Any, ...]:
        is_array = isinstance(attribute, DenseArrayAttr) and attribute.element is self.element
        self.require(is_array, attribute)
        return self.read(*attribute.values)

    def read(self, *items: int) -> tuple[Any, ...]:
        for item in items:
            self.require(wrap(item, self.element) == item, item)
        return items

    def write(self, value: Iterable[Any], show: Show) -> str:
        return f"[{listed(value)}]"


class Extents(IntArray):
    """Integers, with `DYNAMIC` wherever an operand gives the number instead."""

    _DYNAMIC = -(2**63)
    form = "a tuple in which each item is a 64-bit int or DYNAMIC"

    def hold(self, given: Any) -> tuple[Extent, ...]:
        return super().hold(self._DYNAMIC if item is DYNAMIC else item for item in given)

    def encode(self, value: Iterable[Extent]) -> Attribute:
        return super().encode(self._DYNAMIC if item is DYNAMIC else item for item in value)

    def read(self, *items: int) -> tuple[Extent, ...]:
        return tuple(DYNAMIC if item == self._DYNAMIC else item for item in super().read(*items))


class ListOf(Kind):
    """An array attribute, held as a tuple."""

    def __init__(self, item: Kind) -> None:
        super().__init__(f"a list in which each item is {item.description}")
        self.item = item

    @property
    def form(self) -> str:
        return f"a tuple in which each item is {self.item.form}"

    def hold(self, given: Any) -> tuple[Any, ...]:
        self.require(not isinstance(given, str), given)
        return tuple(map(self.item.hold, given))

    def encode(self, value: Iterable[Any]) -> Attribute:
        return ArrayAttr(tuple(self.item.encode(item) or UNIT for item in value))

    def decode(self, attribute: Any) -> tuple[Any, ...]:
        self.require(isinstance(attribute, ArrayAttr), attribute)
        return tuple(map(self.item.decode, attribute.items))


class Enum(Kind):
    """One of some words. The attribute is `#name<word>` if there is a name, else a number."""

    grammar = "WORD | STRING"

    def __init__(self, words: str, stored_as: IntegerType | str = I64) -> None:
        self.words, self.stored_as = words.split(), stored_as
        super().__init__(f"one of {listed(self.words)}")

    @property
    def form(self) -> str:
        return f"one of {listed(map(repr, self.words))}"

    def hold(self, given: Any) -> Any:
        self.require(given in self.words, given)
        return given

    def encode(self, value: Any) -> Attribute:
        if isinstance(self.stored_as, str):
            return OpaqueAttr(f"{self.stored_as}<{value}>")
        return IntegerAttr(self.words.index(value), self.stored_as)

    def decode(self, attribute: Any) -> Any:
        if isinstance(self.stored_as, str):
            return self.read(*self._words_in(attribute))
        is_number = isinstance(attribute, IntegerAttr) and attribute.type is self.stored_as
        self.require(is_number and 0 <= attribute.value < len(self.words), attribute)
        return self.words[attribute.value]

    def _words_in(self, attribute: Any) -> list[str]:
        prefix = f"{self.stored_as}<"
        self.require(
            isinstance(attribute, OpaqueAttr) and attribute.text.startswith(prefix), attribute
        )
        return re.split(r"\s*[,|]\s*", attribute.text[len(prefix) : -1].strip())

    def read(self, *items: str) -> Any:
        word = ",".join(items)
        if word not in self.words:
            self.require(False, f"'{word}'{suggestion(word, self.words)}")
        return word

    def write(self, value: Any, show: Show) -> str:
        return str(value)


class QuotedEnum(Enum):
    """One that may also be given as a string, as iterator types are in custom forms."""

    def decode(self, attribute: Any) -> Any:
        is_string = isinstance(attribute, StringAttr)
        return self.read(attribute.value) if is_string else super().decode(attribute)


class _Word(Enum):
    """Its attribute is the word as a string, so it needs no name of its own."""

    def encode(self, value: str) -> Attribute:
        return StringAttr(value)

    def decode(self, attribute: Any) -> Any:
        self.require(isinstance(attribute, StringAttr), attribute)
        return self.read(attribute.value)


def one_of(*words: str) -> Kind:
    """The kind of a property that is one of these words."""
    if not words or not all(isinstance(w, str) and w.isascii() and w.isidentifier() for w in words):
        raise Invalid(
            f"one_of takes words, as in one_of('up', 'down'), not {listed(map(repr, words))}"
        )
    return _Word(" ".join(words))


class Flags(Enum):
    """A frozenset of words, written `<a,b>`. `groups` names sets of them, such as `fast`."""

    grammar = '"<" _list{WORD} ">"'

    def __init__(
        self, words: str, name: str, separator: str = ",", groups: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(words, name)
        self.separator = separator
        self.groups = {"none": frozenset[str]()}
        self.groups |= {group: frozenset(of.split()) for group, of in (groups or {}).items()}

    @property
    def form(self) -> str:
        words = [*self.groups, *self.words][1:]
        return f"a set of words, such as {{{words[0]!r}}}, from {listed(words)}"

    def hold(self, given: Any) -> frozenset[str]:
        self.require(not isinstance(given, str), given)
        return self.read(*given)

    def encode(self, value: frozenset[str]) -> Attribute:
        return OpaqueAttr(f"{self.stored_as}{self.write(value, str)}")

    def read(self, *items: str) -> frozenset[str]:
        sets = [self.groups[w] if w in self.groups else {Enum.read(self, w)} for w in items]
        return frozenset[str]().union(*sets)

    def write(self, value: frozenset[str], show: Show) -> str:
        group = next((name for name, flags in self.groups.items() if flags == value), None)
        return f"<{group or self.separator.join(word for word in self.words if word in value)}>"


ATTRIBUTE = Kind()
TYPE = TypeKind("a type", Type)
AFFINE_MAP = Kind("an affine map", AffineMap)
INTEGER_SET = Kind("an integer set", IntegerSet)
FLOAT64 = Float("a float of type f64")
INT64, INDEX_INT = Int(I64), Int(INDEX)
ALIGNMENT = Int(I64, "a power of two", lambda value: value > 0 and value.bit_count() == 1)
LOCALITY = Int(I32, "a number from 0 to 3", range(4).__contains__)
"""How long a prefetched element should stay in the cache."""
BOOL, OPTIONAL_BOOL, PRESENCE = Bool(TRUE, FALSE), Bool(TRUE, None), Bool(UNIT, None)
KEYWORD_BOOL = Bool(UNIT, FALSE)
"""Like PRESENCE in the custom form, where a keyword stands for true."""
DICTIONARIES = ListOf(Kind("a dictionary", DictAttr))
STRING = String("a string")
SYMBOL_NAME = SymbolName("a string")
SYMBOL_USE = SymbolUse("a symbol such as @name")
INT32_ARRAY, INT64_ARRAY, EXTENTS = IntArray(I32), IntArray(I64), Extents(I64)
