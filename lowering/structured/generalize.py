"""`--linalg-generalize-named-ops`: spells out the maps, iterators and body that a name implies."""

from __future__ import annotations

from minimlir.dialects import linalg
from minimlir.ir import Op
from minimlir.rewrite import Patterns, Rewriter, apply_greedily

_patterns = Patterns()


@_patterns.on(linalg.Structured)
def generalize(op: linalg.Structured, b: Rewriter) -> Op | None:
    if isinstance(op, linalg.Generic):
        return None
    maps, iterators = tuple(op.maps), tuple(op.iterators)
    generic = linalg.Generic(op.ins, op.outs, maps, iterators, returns=op.result_types)
    generic.body.append(op.body.entry)
    return generic


def generalize_named_ops(root: Op) -> None:
    apply_greedily(root, _patterns)
