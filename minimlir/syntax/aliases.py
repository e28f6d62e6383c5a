"""Spells attributes for one printed module, giving maps, sets and locations their aliases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from math import inf

from minimlir.ir import Attribute, Type
from minimlir.ir.attributes import DistinctAttr
from minimlir.ir.dense import DenseAttr, Packed, ResourceAttr, SparseAttr
from minimlir.ir.interned import Show


def _stem(attribute: Attribute) -> str:
    return f"{'!' if isinstance(attribute, Type) else '#'}{attribute.alias}"


def _parts(attribute: Attribute) -> list[Attribute]:
    """The attributes that its text mentions."""
    parts: list[Attribute] = []

    def note(part: Attribute) -> str:
        parts.append(part)
        return ""

    attribute.spell(note)
    return parts


def mentioned_by(attributes: Iterable[Attribute]) -> set[Attribute]:
    """These attributes and all inside them."""
    found = set(attributes)
    pending = list(found)
    while pending:
        new = set(_parts(pending.pop())) - found
        found |= new
        pending += new
    return found


class Spellings(dict[Attribute, str]):
    """Each attribute's text, worked out on first use. Aliases are numbered in order of use."""

    def __init__(
        self,
        use_aliases: bool,
        weights: list[bytes | memoryview] | None,
        most_elements: float = inf,
    ) -> None:
        super().__init__()
        self.use_aliases, self._weights, self._most_elements = use_aliases, weights, most_elements
        self.aliased: list[Attribute] = []
        self._depths: dict[Attribute, int] = {}
        self._numbers: Counter[str] = Counter()
        self._spelled_out: set[Attribute] = set()
        self._distinct: dict[Attribute, int] = {}

    def __missing__(self, attribute: Attribute) -> str:
        if attribute.alias and self.use_aliases:
            self._name(attribute)
            self.in_full(attribute)  # Those inside it are used too.
        else:
            self[attribute] = self.in_full(attribute)
        return self[attribute]

    def _name(self, attribute: Attribute) -> None:
        self[attribute] = f"{_stem(attribute)}{self._numbers[attribute.alias] or ''}"
        self._numbers[attribute.alias] += 1
        self.aliased.append(attribute)

    def without_asking(self, attribute: Attribute) -> str:
        """Its text, with only those aliases that some other use brings about."""
        if not attribute.alias:
            return self.in_full(attribute, self.without_asking)
        if attribute not in self:
            self._spelled_out.add(attribute)
        return self.get(attribute) or self.in_full(attribute, self.without_asking)

    def in_full(self, attribute: Attribute, show: Show | None = None) -> str:
        """Its text even if it has an alias."""
        if isinstance(attribute, DistinctAttr):
            number = self._distinct.setdefault(attribute, len(self._distinct))
            attribute = DistinctAttr(number, attribute.wrapped)
        elif (
            self._weights is not None
            and isinstance(attribute, DenseAttr)
            and isinstance(attribute.values, Packed)
        ):
            self._weights.append(attribute.values.data)
            attribute = ResourceAttr(attribute.type, f"#{len(self._weights)}")
        elif isinstance(attribute, DenseAttr | SparseAttr):
            listed = attribute if isinstance(attribute, DenseAttr) else attribute.indices
            if not listed.is_splat and len(listed.values) > self._most_elements:
                attribute = ResourceAttr(attribute.type, "__elided__")
        return attribute.spell(show or self.__getitem__)

    def _depth(self, attribute: Attribute) -> int:
        """How deeply aliased attributes nest in it, counting those that only hold them."""
        if attribute not in self._depths:
            inner = max(map(self._depth, _parts(attribute)), default=0)
            self._depths[attribute] = inner + 1 if inner else int(bool(attribute.alias))
        return self._depths[attribute]

    def settle(self) -> bool:
        """Put each alias after those that it mentions. If true, texts given so far are stale."""
        order = sorted(self.aliased, key=lambda each: (self._depth(each), _stem(each)))
        is_flat = all(self._depth(each) == 1 for each in order)
        if is_flat and not self._distinct and self._spelled_out.isdisjoint(order):
            self.aliased = order
            return False
        for table in self, self.aliased, self._numbers, self._distinct:
            table.clear()
        for attribute in order:
            self._name(attribute)
        return True

    def definitions(self, attributes: Iterable[Attribute]) -> str:
        return "".join(f"{self[each]} = {self.in_full(each)}\n" for each in attributes)
