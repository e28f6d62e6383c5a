"""`--optimize`: all that minimlir does for speed before it lowers a program."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.lowering.cleanup.inline import inline
from minimlir.lowering.convert.lower_affine import lower_affine
from minimlir.lowering.convert.plugin_ops import lower_plugin_ops
from minimlir.lowering.views.fold_aliases import fold_strided_views

from .copies import optimize_copies
from .loops.passes import optimize_loops
from .threads.outline import outline_parallel

_LARGEST_CALLEE = 300


def optimize(
    root: Op,
    *,
    vector_bits: int = 256,
    registers: int = 16,
    fma: bool = True,
    threads: bool = True,
    remarks: bool = False,
) -> None:
    lower_plugin_ops(root, partial=True)
    # Inlining shows a callee's loops what the caller knows of its buffers.
    inline(root, default_pipeline="", largest_callee=_LARGEST_CALLEE)
    if _uses(root, "linalg."):
        from minimlir.lowering.convert.linalg_to_loops import convert_linalg_to_loops

        convert_linalg_to_loops(root)
    lower_affine(root)
    fold_strided_views(root)
    lower_affine(root)  # Folding a view gives affine ops again.
    optimize_loops(root, vector_bits=vector_bits, registers=registers, remarks=remarks)
    if _uses(root, "math."):
        from .approximate import approximate_math

        approximate_math(root, fma=fma)
    optimize_copies(root, vector_bits=vector_bits)  # Tiling packs its panels with copies.
    if threads:
        outline_parallel(root)


def _uses(root: Op, prefix: str) -> bool:
    """A dialect is slow to import, so its passes wait until they are needed."""
    return any(op.name.startswith(prefix) for op in root.walk())
