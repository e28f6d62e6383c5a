"""The input distributions of scalars and sizes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from minimlir.dialects import arith
from minimlir.interpreter import Unsupported
from minimlir.interpreter.values import Complex, fit, from_bits, to_bits
from minimlir.ir import AffineMap, DenseAttr, FloatAttr, IntegerAttr, IntegerSet, Op, Type
from minimlir.ir.affine import Constant
from minimlir.ir.attributes import scalar_attr
from minimlir.ir.types import ComplexType, FloatType, IntegerLike, ScalarType, ShapedType

from .choices import Choices, stable_hash

DISTRIBUTIONS = ("small", "small", "mixed", "edges", "mixed", "bits", "boundary")
"""Most programs are undefined on extreme numbers, so each call keeps to one input distribution."""
_MOST_CONSTANTS, _MOST_TILES = 24, 10
_TILES = range(5, (1 << 20) + 1)
"""The constants that may be the size of a tile, and that the usual sizes may not pass."""
_ORDINARY = 1 << 32
"""A choice beyond the listed numbers is an ordinary number up to here, and then any bits."""


def _constants(op: Op) -> Iterator[float]:
    """The numbers in an op's properties, affine maps and types."""
    items: list[Any] = [value for key, value in op.props.items() if key != "alignment"]
    items += (value.type for value in (*op.operands, *op.results))
    if isinstance(op, arith.ShLI | arith.ShRSI | arith.ShRUI) and 0 < (op.rhs.as_int or 0) < 32:
        items.append(1 << (op.rhs.as_int or 0))
    for item in items:
        if isinstance(item, DenseAttr) and isinstance(item.type.element, ScalarType):
            item = scalar_attr(item.values[0], item.type.element) if item.values else None
        item = item.map if isinstance(item, IntegerSet) else item
        if isinstance(item, AffineMap):
            nodes = (node for result in item.results for node in result.nodes())
            yield from (abs(node.value) for node in nodes if isinstance(node, Constant))
        elif isinstance(item, IntegerAttr | FloatAttr) and math.isfinite(item.value):
            yield item.value
        elif isinstance(item, ShapedType):
            items += item.shape
        elif isinstance(item, tuple | list):
            items += item
        elif type(item) is int:
            yield item


def _ranked(programs: Sequence[Iterable[Op]]) -> list[float]:
    """The constants, with those first that a pass has added or removed."""
    found = [dict.fromkeys(n for op in ops for n in _constants(op)) for ops in programs]
    return sorted(
        {n: None for each in found for n in each}, key=lambda n: all(n in x for x in found)
    )


def constants_in(*programs: Iterable[Op]) -> list[float]:
    """The constants of the programs, where their behaviour is likeliest to change."""
    return _ranked(programs)[:_MOST_CONSTANTS]


def boundary_sizes(*programs: Iterable[Op]) -> list[int]:
    """Sizes around each constant that may be a tile's. Those just past one tile come first."""
    whole = (int(abs(n)) for n in _ranked(programs) if n == int(n))
    tiles = [*dict.fromkeys(n for n in whole if n in _TILES)][:_MOST_TILES]
    rounds = (1, 1), (1, 0), (2, 3), (1, -1), (2, 0)
    return [*dict.fromkeys(times * tile + more for times, more in rounds for tile in tiles)]


@cache
def bulk_pool(type: Type, is_signed: bool) -> list[Any]:
    """Values for large arrays: small integers, or floats up to 1, whose sums stay finite."""
    numbers = [stable_hash(n) for n in range(1021)]
    if isinstance(type, ComplexType):
        parts = bulk_pool(type.part, is_signed)
        return [*map(Complex, parts, parts[::-1])]
    if isinstance(type, IntegerLike):
        return [fit(n % 8, type) for n in numbers]
    pool = [fit((n % 1000 + 1) / 1000, type) for n in numbers]
    return pool + [-each for each in pool if is_signed]


class Numbers:
    def __init__(self, constants: list[float], sizes: Sequence[int] = ()) -> None:
        self.constants, self.sizes = constants, sizes
        self._lists: dict[Type, tuple[list[Any], int]] = {}

    def _listed(self, type: ScalarType) -> tuple[list[Any], int]:
        """Simplest first, and how many of them are small."""
        edges: list[Any]
        if isinstance(type, FloatType):
            small: list[Any] = [0.0, 1.0, 2.0, -1.0, 0.5, 3.0]
            top = to_bits(math.inf, type)
            edges = [-0.0, math.inf, -math.inf, math.nan]
            extremes = [
                from_bits(bits, type) for bits in (1, 1 << type.format.fraction_bits, top - 1)
            ]
            edges += [sign * each for each in extremes for sign in (1, -1)]
            for bits in (to_bits(fit(float(each), type), type) for each in self.constants):
                edges += [from_bits(bits + step, type) for step in (0, 1, -1, type.format.sign_bit)]
        else:
            small, half = [0, 1, 2, 3, 4, 5, 7, 1, 2, 0], 2**type.width // 2
            edges = [-1, -2, half - 1, -half, 1 - half, type.width, type.width - 1, 2**31, 2**32]
            whole = [int(each) for each in self.constants]
            edges += [n for each in whole for n in (each, each - 1, each + 1, -each)]
        # A NaN gets its bits from here, as one in memory would.
        return [from_bits(to_bits(fit(n, type), type), type) for n in small + edges], len(small)

    def draw(self, type: Type, distribution: str, choices: Choices, *label: object) -> Any:
        if isinstance(type, ComplexType):
            return Complex(
                *(self.draw(type.part, distribution, choices, *label, n) for n in range(2))
            )
        if not isinstance(type, ScalarType):
            raise Unsupported(f"arguments of type {type}")
        if type not in self._lists:
            self._lists[type] = self._listed(type)
        listed, small = self._lists[type]

        def likely(random: int) -> int:
            random, die = divmod(random, 12)
            kind = (
                ("small", "ordinary", "edges")[die % 3] if distribution == "mixed" else distribution
            )
            if kind == "ordinary" or (kind == "small" and isinstance(type, FloatType)):
                return len(listed) + random % _ORDINARY
            if kind == "bits" and die % 4:
                return len(listed) + _ORDINARY + random
            return random % (small if kind == "small" else len(listed))

        choice = choices.below(1 << 130, *label, likely=likely)
        if choice < len(listed):
            return listed[choice]
        random = stable_hash(choice - len(listed))
        if choice >= len(listed) + _ORDINARY:
            return from_bits(random, type)
        ordinary = (
            random % 41 - 12 if isinstance(type, IntegerLike) else (random % 1601 - 600) / 100
        )
        return fit(ordinary, type)
