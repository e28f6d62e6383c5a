"""`transform.apply_patterns`, and the ops in it, each of which names a set of patterns."""

from __future__ import annotations

from typing import Any

from minimlir.ir import Op, Region
from minimlir.ir.declaration import define
from minimlir.ir.fields import prop, region
from minimlir.ir.kinds import BOOL, INT64, Enum
from minimlir.ir.traits import GRAPH
from minimlir.ir.types import I32

from .base import InPlace, flag

PREFIX = "transform.apply_patterns."


class ApplyPatterns(InPlace, name="transform.apply_patterns", traits=GRAPH):
    """Applies sets of patterns to the ops in the target, until nothing changes."""

    apply_cse: bool = flag()
    max_iterations: int = prop(INT64, default=-1)
    body: Region = region()
    syntax = "`to` $target $body attr-dict `:` type($target)"

    def verify_regions(self) -> None:
        for op in self.children():
            if not isinstance(op, PatternSet):
                raise op.error("names no patterns, so it cannot be in 'transform.apply_patterns'")


class PatternSet(Op):
    parents = (ApplyPatterns.name,)


def _declare(name: str, doc: str, **options: Any) -> None:
    syntax = "".join(f"(`{key}` `=` ${key}^)? " for key in options) + "attr-dict"
    syntax = syntax.replace("`=` $size_limit^", "`(` $size_limit^ `)`")
    define(PREFIX + name, PatternSet, doc, syntax=syntax, **options)


def _strategy(default: str, words: str) -> Any:
    return prop(Enum(words, I32), default=default)


_declare("canonicalization", "The patterns of `--canonicalize`.")
_declare("linalg.tiling_canonicalization", "Simplifies the sizes and slices of tiles.")
_declare("linalg.fold_unit_extent_dims_via_reshapes", "Drops dimensions of size 1 by reshapes.")
_declare("linalg.fold_unit_extent_dims_via_slices", "Drops dimensions of size 1 by slices.")
_declare("linalg.decompose_pad", "Rewrites `tensor.pad` as a fill and an insert_slice.")
_declare("linalg.decompose_pack_unpack", "Rewrites a pack or unpack of one tile as simpler ops.")
_declare("tensor.fold_tensor_subset_ops", "Folds slices into slices and vector transfers.")
_declare("tensor.fold_tensor_subset_ops_into_vector_transfers", "Folds slices into transfers.")
_declare("memref.fold_memref_alias_ops", "Folds views into the accesses through them.")
_declare("memref.expand_strided_metadata", "Rewrites views as arithmetic on their layouts.")
_declare(
    "memref.alloc_to_alloca",
    "Moves short-lived buffers to the stack.",
    size_limit=prop(INT64, default=None),
)
_declare("vector.reduction_to_contract", "Rewrites a sum of products as `vector.contract`.")
_declare("vector.transfer_permutation_patterns", "Takes transposes and broadcasts off transfers.")
_declare("vector.cast_away_vector_leading_one_dim", "Drops leading dimensions of size 1.")
_declare("vector.lower_outerproduct", "Rewrites `vector.outerproduct` as FMAs.")
_declare("vector.lower_masked_transfers", "Gives a `vector.mask`'s mask to its transfer.")
_declare("vector.lower_shape_cast", "Rewrites `vector.shape_cast` as moves.")
_declare(
    "vector.lower_contraction",
    "Rewrites `vector.contract` as simpler products.",
    lowering_strategy=_strategy("outerproduct", "dot llvmintr outerproduct parallelarith"),
)
_declare(
    "vector.lower_multi_reduction",
    "Rewrites `vector.multi_reduction` as ops on rows.",
    lowering_strategy=_strategy("innerparallel", "innerparallel innerreduction"),
)
_declare(
    "vector.lower_transpose",
    "Rewrites `vector.transpose` as moves.",
    lowering_strategy=_strategy("eltwise", "eltwise llvmintr shuffle_1d shuffle_16x16"),
    avx2_lowering_strategy=prop(BOOL, default=False),
)
_declare(
    "vector.lower_transfer",
    "Rewrites transfers as loads and stores.",
    max_transfer_rank=prop(INT64, default=1),
)
_declare(
    "vector.transfer_to_scf",
    "Rewrites transfers as transfers of rows.",
    max_transfer_rank=prop(INT64, default=1),
    full_unroll=prop(BOOL, default=False),
)
