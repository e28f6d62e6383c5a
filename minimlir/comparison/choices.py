"""Every random decision of a call has a label, so that it can be replayed and shrunk."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

T = TypeVar("T")
Label = tuple[object, ...]
_MOST_ATTEMPTS = 400


def stable_hash(*parts: object) -> int:
    """A number that looks random, but depends on nothing but the parts."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=16).digest())


class Choices:
    """Each is a number below some limit, and 0 is the simplest."""

    def __init__(self, seed: object, fixed: dict[Label, int] | None = None) -> None:
        self.seed, self.fixed = seed, fixed or {}
        self.made: dict[Label, int] = {}
        self.cells: dict[Label, dict[int, Any]] = {}
        """Of each buffer, those that have been drawn from these choices."""

    def below(self, limit: int, *label: object, likely: Callable[[int], int] = int) -> int:
        """`likely` turns a random number into the choice, to favour some."""
        if label not in self.made:
            fixed = self.fixed.get(label)
            self.made[label] = likely(stable_hash(self.seed, label)) if fixed is None else fixed
        return self.made[label] % limit

    def pick(self, options: Sequence[T], *label: object) -> T:
        return options[self.below(len(options), *label, likely=lambda n: n % len(options))]


def shrink(choices: Choices, still_fails: Callable[[Choices], bool]) -> Choices:
    """Minimise the choices of a failing call, by delta debugging."""
    attempts = 0

    def accept(changes: dict[Label, int]) -> bool:
        nonlocal attempts, choices
        attempts += 1
        simpler = Choices(choices.seed, choices.made | changes)
        if is_kept := attempts <= _MOST_ATTEMPTS and still_fails(simpler):
            choices = simpler
        return is_kept

    def simplify(labels: list[Label]) -> None:
        labels = [label for label in labels if choices.made.get(label)]
        if not labels or attempts > _MOST_ATTEMPTS or accept(dict.fromkeys(labels, 0)):
            return
        if len(labels) > 1:
            simplify(labels[: len(labels) // 2])
            simplify(labels[len(labels) // 2 :])
        else:
            any(accept({labels[0]: n}) for n in range(1, min(4, choices.made[labels[0]])))

    for _ in range(2):  # A smaller shape may let a value go, and the other way round.
        simplify([*choices.made])
    return choices
