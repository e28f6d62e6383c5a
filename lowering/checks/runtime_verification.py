"""`--generate-runtime-verification`: assertions of the bounds and shapes that ops rely on."""

from __future__ import annotations

from minimlir.dialects import linalg, memref
from minimlir.ir import Op
from minimlir.lowering.builders.guards import as_assertions
from minimlir.rewrite.passes import require_choice
from minimlir.rewrite.regions import erase_unused_ops

from . import accesses, scalars, shapes
from .checker import GuardBuilder

_CONDITIONS = shapes.rules + scalars.steps


def generate_runtime_verification(root: Op, *, verbose_level: int = 1) -> None:
    """The checks on memref, linalg and scf ops that need no runtime, as `cf.assert`s."""
    require_choice("verbose-level", str(verbose_level), "0 1")
    b, ops = GuardBuilder(), root.walk()
    # The body of an atomic may have no effects, and an assertion is one.
    exempt = {inner for op in root.find(memref.GenericAtomicRMW) for inner in op.body.walk()}
    for op in ops[1:]:
        if op in exempt:
            continue
        b.move_before(op).apply_all(_CONDITIONS, op)
        for rule in accesses.scalar_boxes[type(op)]:
            rule(op, b).require_in_bounds(b)
        if isinstance(op, linalg.Structured):
            shapes.corners_are_in_bounds(op, b)
    as_assertions(root, says_why=bool(verbose_level))
    erase_unused_ops(root, keep={*ops})
