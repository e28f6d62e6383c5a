"""The passes that lower to the llvm dialect: one for each dialect, and one for them all."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.diagnostics import listed
from minimlir.lowering import arith_expand
from minimlir.lowering.expand_copy import expand_copies
from minimlir.lowering.scf_to_cf import convert_scf_to_cf
from minimlir.rewrite import Patterns
from minimlir.rewrite.passes import PipelineError

from . import (
    access,
    allocation,
    arithmetic,
    branches,
    functions,
    global_buffers,
    mathematics,
    printing,
    undefined,
    views,
)
from .context import Lowering

RULES = {
    "arith": arithmetic.rules,
    "cf": branches.rules,
    "func": functions.rules,
    "math": mathematics.rules,
    "memref": access.rules + allocation.rules + global_buffers.rules + views.rules,
    "ub": undefined.rules,
    "vector": printing.rules,
}


def convert(root: Op, *dialects: str, index_bitwidth: int = 0, **options: bool) -> None:
    if index_bitwidth not in (0, 64):
        raise PipelineError(f"an index has 64 bits, so index-bitwidth cannot be {index_bitwidth}")
    if "arith" in dialects:
        arith_expand.expand(root, arith_expand.divisions)
    if "memref" in dialects:
        allocation.inline_alloca_scopes(root)
    Lowering(sum((RULES[name] for name in dialects), Patterns()), **options).run(root)


def convert_all(
    root: Op,
    *,
    filter_dialects: str = "",
    allow_pattern_rollback: bool = True,
    dynamic: bool = False,
) -> None:
    """The last two options steer upstream's driver, and make no difference here."""
    dialects = filter_dialects.split(",") if filter_dialects else [*RULES]
    if unknown := [name for name in dialects if name not in RULES]:
        raise PipelineError(f"cannot lower the dialect '{unknown[0]}'; it knows {listed(RULES)}")
    present = {op.name.partition(".")[0] for op in root.walk()}
    if present <= {*dialects, "builtin", "llvm"} and not filter_dialects:
        # No structured op is left, so the copies' loops can become branches too.
        allocation.inline_alloca_scopes(root)
        expand_copies(root)
        convert_scf_to_cf(root)
    convert(root, *dialects)


def finalize_memref(
    root: Op,
    *,
    index_bitwidth: int = 0,
    use_aligned_alloc: bool = False,
    use_generic_functions: bool = False,
) -> None:
    convert(
        root,
        "memref",
        index_bitwidth=index_bitwidth,
        aligned_alloc=use_aligned_alloc,
        generic_functions=use_generic_functions,
    )


def convert_func(
    root: Op, *, index_bitwidth: int = 0, use_bare_ptr_memref_call_conv: bool = False
) -> None:
    convert(
        root, "func", index_bitwidth=index_bitwidth, bare_pointers=use_bare_ptr_memref_call_conv
    )


def convert_arith(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "arith", index_bitwidth=index_bitwidth)


def convert_cf(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "cf", index_bitwidth=index_bitwidth)


def convert_math(root: Op, *, approximate_log1p: bool = True) -> None:
    """`log1p` is accurate even where the option allows it not to be."""
    convert(root, "math")


def convert_ub(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "ub", index_bitwidth=index_bitwidth)


def convert_vector(root: Op) -> None:
    convert(root, "vector")
