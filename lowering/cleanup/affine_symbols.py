"""Keeps `affine.apply` valid after a pass has replaced its operands."""

from __future__ import annotations

from typing import Any

from minimlir.ir import Op
from minimlir.ir.memo import remembering
from minimlir.rewrite import Rewriter


@remembering()
def restate_symbols(root: Op) -> None:
    """Make a dimension of each loop variable that has taken a symbol's place.

    In a product of two it cannot be one. MLIR takes that only in a minimum, here of one result.
    """
    applies: list[Any] = [op for op in root.walk() if op.name == "affine.apply"]
    if not applies:
        return
    from minimlir.dialects import affine  # Most programs need not import the dialect.
    from minimlir.dialects.affine.scope import may_be_symbol

    for op in applies:
        op.fold()
    for op in reversed(applies):
        if not all(map(may_be_symbol, op.applied.symbols)) and not any(
            user.name.startswith("affine.") and not isinstance(user, affine.Extremum)
            for user in op.result.users  # They may need a dimension, which a minimum is not.
        ):
            b = Rewriter().move_before(op)
            b.replace(op, [b.emit(affine.Min(*op.applied))])
