"""Finds the offset and strides that an affine layout map describes."""

from __future__ import annotations

from .affine import AffineExpr, Binary, Constant, Dim
from .affine_map import AffineMap
from .simplify import simplify


def symbolic_strides(layout: AffineMap) -> tuple[AffineExpr, list[AffineExpr]] | None:
    """The offset and the strides in terms of the map's symbols; None if it is not strided."""
    if len(layout.results) != 1:
        return None
    offset: AffineExpr = Constant(0)
    strides = [offset] * layout.dims
    # Each entry is a part of the expression and the factor that it is multiplied by.
    pending: list[tuple[AffineExpr, AffineExpr]] = [(simplify(layout.results[0]), Constant(1))]
    while pending:
        part, factor = pending.pop()
        if isinstance(part, Dim):
            strides[part.position] += factor
        elif not isinstance(part, Binary):
            offset += part * factor
        elif part.operator == "+":
            pending += (part.rhs, factor), (part.lhs, factor)
        elif part.operator != "*":
            return None
        elif part.lhs.symbolic:
            pending.append((part.rhs, factor * part.lhs))
        else:
            pending.append((part.lhs, factor * part.rhs))
    return simplify(offset), [simplify(stride) for stride in strides]
