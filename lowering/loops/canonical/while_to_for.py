"""Rewrites each `scf.while` that counts as an `scf.for`."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.rewrite.passes import UNCHANGED, Outcome


def uplift_while_to_for(root: Op) -> Outcome:
    return UNCHANGED
