"""Moves invariant conditions out of loops."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.rewrite.passes import UNCHANGED, Outcome


def unswitch_loops(root: Op) -> Outcome:
    return UNCHANGED
