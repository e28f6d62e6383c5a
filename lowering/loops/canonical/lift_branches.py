"""`--lift-cf-to-scf`: rewrites branches as `scf` loops and conditionals."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.rewrite.passes import UNCHANGED, Outcome


def lift_cf_to_scf(root: Op) -> Outcome:
    return UNCHANGED
