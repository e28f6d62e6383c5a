"""`--canonicalize`: applies the folds and canonicalization patterns to a fixed point."""

from __future__ import annotations

from minimlir.ir import LocatedError, Op
from minimlir.rewrite import Patterns, apply_greedily
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.passes import PipelineError


def resolve_result_dims(root: Op) -> None:
    """Applies just the patterns that take the size of an op's result from its operands."""
    patterns = Patterns()
    for kind in {type(op) for op in root.walk() if op.name in ("tensor.dim", "memref.dim")}:
        for rule in canonical[kind]:
            patterns.on(kind)(rule)
    apply_greedily(root, patterns)


def canonicalize(
    root: Op,
    *,
    top_down: bool = True,
    region_simplify: str = "normal",
    max_iterations: int = 10,
    test_convergence: bool = False,
) -> None:
    if region_simplify not in ("disabled", "normal", "aggressive"):
        raise PipelineError(
            f"'region-simplify' must be disabled, normal or aggressive, not '{region_simplify}'"
        )
    settled = apply_greedily(
        root,
        canonical,
        top_down=top_down,
        max_iterations=max_iterations,
        region_simplify=region_simplify,
    )
    if test_convergence and not settled:
        raise LocatedError(root.loc, f"the patterns did not settle in {max_iterations} iterations")
