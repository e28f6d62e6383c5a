"""A pattern is a function from an op to what replaces it. A set of them is indexed by op class."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from minimlir.ir import Op, Value

Replacement = Op | Value | Sequence[Value] | Literal[True] | None
"""None if the pattern does not apply, in which case it must have changed nothing. `CHANGED` if it
has done the work itself. Otherwise the new results, or the op that has them; `[]` erases."""
Rule = TypeVar("Rule", bound=Callable[[Any, Any], Any])


class Patterns:
    def __init__(self) -> None:
        self._rules: list[tuple[tuple[type[Op], ...], Callable[[Any, Any], Any]]] = []
        self._by_class: dict[type[Op], list[Callable[[Any, Any], Any]]] = {}
        self._parts: Sequence[Patterns] = ()

    def on(self, *kinds: type[Op]) -> Callable[[Rule], Rule]:
        """Register a pattern for these classes and their subclasses. Earlier ones go first."""

        def register(rule: Rule) -> Rule:
            self._rules.append((kinds, rule))
            self._by_class.clear()
            return rule

        return register

    def __add__(self, other: Patterns) -> Patterns:
        both = Patterns()
        both._parts = self, other
        return both

    def matching(self, kind: type[Op]) -> list[Callable[[Any, Any], Any]]:
        own = [rule for kinds, rule in self._rules if issubclass(kind, kinds)]
        return [rule for part in self._parts for rule in part.matching(kind)] + own

    def __getitem__(self, kind: type[Op]) -> list[Callable[[Any, Any], Any]]:
        rules = self._by_class.get(kind)
        if rules is None:
            rules = self._by_class[kind] = self.matching(kind)
        return rules
