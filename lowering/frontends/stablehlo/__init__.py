"""`--stablehlo-legalize-to-linalg`. Where StableHLO leaves a result open, it is XLA's."""

from __future__ import annotations

from collections.abc import Collection

from minimlir.dialects.stablehlo import Hlo
from minimlir.ir import Op, verify

from ..arrays import Arrays
from . import control, elementwise, fourier, indexing, movement, products, random, reductions

_WITH_SCALAR_BODIES = reductions.rules + indexing.rules
_OTHERS = elementwise.rules + movement.rules + products.rules + control.rules
_OTHERS += fourier.rules + random.rules


def legalize(root: Op, *, externals: Collection[str] | None = None) -> None:
    """`externals` names the custom calls that the caller supplies."""
    for op in root.find(Hlo):
        if not all(value.type.is_static for value in (*op.operands, *op.results)):
            raise op.error("has a dynamic shape; lower the JAX function for the arrays' own shapes")
    control.refuse_custom_calls(root, externals or ())
    # The functions that bodies call are read as StableHLO, so they are lowered later.
    Arrays().lower(root, _WITH_SCALAR_BODIES)
    Arrays().lower(root, _OTHERS)
    verify(root)
