"""`--optimize`: all that minimlir does for speed before it lowers a program."""

from __future__ import annotations

from minimlir.ir import Op

from .approximate import approximate_math
from .copies import optimize_copies
from .inline import inline
from .loops.passes import optimize_loops
from .lower_affine import lower_affine
from .plugin_ops import lower_plugin_ops
from .threads import outline_parallel
from .views.fold_aliases import fold_strided_views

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
    if any(op.name.startswith("linalg.") for op in root.walk()):
        from .linalg_to_loops import convert_linalg_to_loops  # Its dialect is slow to import.

        convert_linalg_to_loops(root)
    lower_affine(root)
    fold_strided_views(root)
    lower_affine(root)  # Folding a view gives affine ops again.
    optimize_loops(root, vector_bits=vector_bits, registers=registers, remarks=remarks)
    approximate_math(root, fma=fma)
    optimize_copies(root, vector_bits=vector_bits)  # Tiling packs its panels with copies.
    if threads:
        outline_parallel(root)
