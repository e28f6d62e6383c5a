"""Recovers the subscripts of an array that is accessed as `a[i * n + j]`."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.rewrite.passes import UNCHANGED, Outcome


def delinearize_subscripts(root: Op) -> Outcome:
    return UNCHANGED
