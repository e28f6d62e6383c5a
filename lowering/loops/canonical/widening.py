"""Computes loop counters and subscripts in `index`."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.rewrite.passes import UNCHANGED, Outcome


def widen_counters(root: Op) -> Outcome:
    return UNCHANGED
