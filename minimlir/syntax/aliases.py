"""Spells attributes for one printed module, giving maps, sets and locations their aliases."""

from __future__ import annotations

from collections import Counter

from minimlir.ir import Attribute


class Spellings(dict[Attribute, str]):
    """Each attribute's text, worked out on first use. Aliases are numbered in order of use."""

    def __init__(self, use_aliases: bool) -> None:
        super().__init__()
        self.use_aliases = use_aliases
        self.depths: dict[Attribute, int] = {}
        """For each aliased attribute, how deeply other aliased ones nest in it."""
        self._numbers: Counter[str] = Counter()

    def __missing__(self, attribute: Attribute) -> str:
        if attribute.alias and self.use_aliases:
            self.depths[attribute] = 0
            self[attribute] = self._alias(attribute)
            self.depths[attribute] = self._depth(attribute)
        else:
            self[attribute] = attribute.spell(self.__getitem__)
        return self[attribute]

    def _alias(self, attribute: Attribute) -> str:
        number = self._numbers[attribute.alias]
        self._numbers[attribute.alias] += 1
        return f"#{attribute.alias}{number or ''}"

    def _depth(self, attribute: Attribute) -> int:
        depths = [0]

        def visit(inner: Attribute) -> str:
            text = self[inner]
            depths.append(self.depths[inner] + 1 if inner.alias else self._depth(inner))
            return text

        attribute.spell(visit)
        return max(depths)

    def in_order(self) -> list[Attribute]:
        """The aliased attributes, each after those that it mentions."""
        return sorted(self.depths, key=lambda attribute: (self.depths[attribute], attribute.alias))

    def renumbered(self) -> Spellings | None:
        """A fresh table that numbers the aliases as they are defined, if this one does not."""
        if not any(self.depths.values()):
            return None
        fresh = Spellings(use_aliases=True)
        fresh.depths = self.depths
        fresh.update({attribute: fresh._alias(attribute) for attribute in self.in_order()})
        return fresh

    def definition(self, attribute: Attribute) -> str:
        return f"{self[attribute]} = {attribute.spell(self.__getitem__)}\n"
