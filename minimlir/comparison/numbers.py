"""The numbers that are worth trying."""

from __future__ import annotations

import math
from typing import Any

from minimlir.interpreter import Unsupported
from minimlir.interpreter.values import Complex, fit, from_bits, to_bits
from minimlir.ir import AffineMap, DenseAttr, FloatAttr, IntegerAttr, IntegerSet, Op, Type
from minimlir.ir.affine import Constant
from minimlir.ir.attributes import scalar_attr
from minimlir.ir.types import ComplexType, FloatType, IntegerLike, ScalarType

from .choices import Choices, stable_hash

DISTRIBUTIONS = ("small", "small", "mixed", "edges", "mixed", "bits")
"""Most programs are undefined on wild numbers, so each call keeps to one distribution."""
_MOST_CONSTANTS = 24
_ORDINARY = 1 << 32
"""A choice beyond the listed numbers is an ordinary number up to here, and then any bits."""


def constants_in(*modules: Op) -> list[float]:
    """The constants of the programs, where their behaviour is likeliest to change."""
    found: dict[float, None] = {}
    for op in (op for module in modules for op in module.walk()):
        for item in op.props.values():
            if isinstance(item, DenseAttr) and isinstance(item.type.element, ScalarType):
                item = scalar_attr(item.values[0], item.type.element) if item.values else None
            item = item.map if isinstance(item, IntegerSet) else item
            if isinstance(item, AffineMap):
                nodes = (node for result in item.results for node in result.nodes())
                found |= {abs(node.value): None for node in nodes if isinstance(node, Constant)}
            elif isinstance(item, IntegerAttr | FloatAttr) and math.isfinite(item.value):
                found[item.value] = None
    return [*found][:_MOST_CONSTANTS]


class Numbers:
    def __init__(self, constants: list[float]) -> None:
        self.constants = constants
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
        random = stable_hash(choice)
        if choice >= len(listed) + _ORDINARY:
            return from_bits(random, type)
        ordinary = (
            random % 41 - 12 if isinstance(type, IntegerLike) else (random % 1601 - 600) / 100
        )
        return fit(ordinary, type)
