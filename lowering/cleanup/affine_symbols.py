"""Keeps `affine.apply` valid after a pass has replaced its operands."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.memo import remembering


@remembering()
def restate_symbols(root: Op) -> None:
    """A loop's variable may have taken a symbol's place. Folding makes it a dimension."""
    for op in root.walk():
        if op.name == "affine.apply":
            op.fold()
