"""What the rules need to know of a map's expressions, found in one walk and then remembered."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from minimlir.ir import AffineExpr, AffineMap
from minimlir.ir.affine import Binary, Constant


class Outline(NamedTuple):
    variables: tuple[AffineExpr, ...]
    """The dimensions and symbols that it uses, in the order in which its text first has them."""
    size: int
    """In nodes, counting a shared one each time that it is printed."""
    is_affine: bool
    """It has no dimension in a divisor, nor on both sides of a product. Else it does not parse."""
    divisors: tuple[AffineExpr, ...]


@lru_cache(maxsize=1024)
def outline_of(map: AffineMap) -> Outline:
    sizes: dict[AffineExpr, int] = {}
    is_affine, divisors = True, []
    for node in (node for result in map.results for node in result.nodes()):
        if not isinstance(node, Binary):
            sizes[node] = 1
            continue
        sizes[node] = 1 + sizes[node.lhs] + sizes[node.rhs]
        if node.operator == "*":
            is_affine &= node.lhs.symbolic or node.rhs.symbolic
        elif node.operator != "+":
            is_affine &= node.rhs.symbolic
            divisors.append(node.rhs)
    variables = tuple(node for node in sizes if not isinstance(node, Binary | Constant))
    size = sum(sizes[result] for result in map.results)
    return Outline(variables, size, is_affine, tuple(divisors))
