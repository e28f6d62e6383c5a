"""Affine maps and integer sets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Self

from .affine import AffineExpr, Constant, Dim, Symbol, expression
from .diagnostics import Invalid, count, listed
from .interned import Attribute, Show
from .simplify import simplify


class AffineMap(Attribute):
    alias: ClassVar[str] = "map"
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    def created(self) -> None:
        if self.dims < 0 or self.symbols < 0:
            raise Invalid("a map cannot have a negative number of dimensions or symbols")
        for result in self.results:
            if isinstance(result, Dim) and not 0 <= result.position < self.dims:
                raise Invalid(f"a map of {count(self.dims, 'dimension')} cannot give {result}")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `affine_map<(i) -> (i + 1)>`, or from what is between the angle brackets."""
        is_bare = isinstance(text, str) and text.lstrip().startswith("(")
        return super().parse(f"affine_map<{text}>" if is_bare else text)

    @classmethod
    def of(cls, dims: int, symbols: int, results: Iterable[AffineExpr | int]) -> AffineMap:
        return cls(dims, symbols, tuple(map(expression, results)))

    @classmethod
    def identity(cls, rank: int) -> AffineMap:
        return cls.selecting(rank, range(rank))

    @classmethod
    def selecting(cls, dims: int, positions: Iterable[int]) -> AffineMap:
        return cls(dims, 0, tuple(map(Dim, positions)))

    @cached_property
    def inputs(self) -> tuple[AffineExpr, ...]:
        """The dimensions and then the symbols: one for each operand of an op that uses the map."""
        return (*map(Dim, range(self.dims)), *map(Symbol, range(self.symbols)))

    @cached_property
    def positions(self) -> tuple[int, ...] | None:
        """Which dimension each result is, if they are all plain dimensions."""
        found = tuple(result.position for result in self.results if isinstance(result, Dim))
        return found if len(found) == len(self.results) else None

    @property
    def is_identity(self) -> bool:
        return self.positions == tuple(range(self.dims))

    @property
    def is_permutation(self) -> bool:
        positions = self.positions
        return (
            not self.symbols and positions is not None and sorted(positions) == [*range(self.dims)]
        )

    @property
    def constants(self) -> tuple[int, ...] | None:
        """The results, if they are all constant."""
        found = tuple(result.value for result in self.results if isinstance(result, Constant))
        return found if len(found) == len(self.results) else None

    def __call__(self, *inputs: AffineExpr | int) -> tuple[AffineExpr, ...]:
        """The results at the given dimensions and symbols. Inputs left out stay as they are."""
        leaves = dict(zip(self.inputs, map(expression, inputs), strict=False))
        return tuple(result.replace(leaves) for result in self.results)

    def replace(
        self, leaves: Mapping[AffineExpr, AffineExpr], dims: int, symbols: int
    ) -> AffineMap:
        return AffineMap(dims, symbols, tuple(result.replace(leaves) for result in self.results))

    def with_results(self, results: Iterable[AffineExpr | int]) -> AffineMap:
        return AffineMap.of(self.dims, self.symbols, results)

    def simplified(self) -> AffineMap:
        return self.with_results(map(simplify, self.results))

    @property
    def head(self) -> str:
        dims, symbols = self.inputs[: self.dims], self.inputs[self.dims :]
        return f"({listed(dims)})" + (f"[{listed(symbols)}]" if symbols else "")

    @property
    def body(self) -> str:
        return f"{self.head} -> ({listed(self.results)})"

    def spell(self, show: Show) -> str:
        return f"affine_map<{self.body}>"


class IntegerSet(Attribute):
    """The points where each result of `map` is zero, or at least zero, as `equalities` says."""

    alias: ClassVar[str] = "set"
    map: AffineMap
    equalities: tuple[bool, ...]

    @property
    def constraints(self) -> Sequence[tuple[AffineExpr, bool]]:
        return list(zip(self.map.results, self.equalities, strict=True))

    def spell(self, show: Show) -> str:
        texts = (f"{expr} {'==' if equal else '>='} 0" for expr, equal in self.constraints)
        return f"affine_set<{self.map.head} : ({listed(texts)})>"
