"""`transform.structured`: matching, and the rewrites of linalg ops."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import Attribute, Extent, Type, Value
from minimlir.ir.attributes import DenseArrayAttr, DictAttr
from minimlir.ir.fields import operand, operands, optional_operand, prop
from minimlir.ir.kinds import (
    ATTRIBUTE,
    BOOL,
    EXTENTS,
    INT64,
    INT64_ARRAY,
    STRING,
    TYPE,
    Enum,
    ListOf,
)
from minimlir.ir.types import I32

from .base import HANDLE, HANDLE_OR_PARAM, INTEGERS, TYPED, Query, Sizes, Transform, flag

_INTERFACES = Enum("LinalgOp TilingInterface LoopLikeInterface", I32)


class Match(Query, name="transform.structured.match"):
    """The ops in the target that meet all the conditions, inner ones first."""

    ops: tuple[str, ...] | None = prop(ListOf(STRING), default=None)
    interface: str | None = prop(_INTERFACES, default=None)
    op_attrs: DictAttr | None = prop(DictAttr, default=None)
    filter_result_type: Type | None = prop(TYPE, default=None)
    filter_operand_types: tuple[Type, ...] | None = prop(ListOf(TYPE), default=None)
    syntax = (
        "(`ops` `{` $ops^ `}`)? (`interface` `{` $interface^ `}`)? (`attributes` $op_attrs^)?"
        " (`filter_result_type` `=` $filter_result_type^)?"
        f" (`filter_operand_types` `=` $filter_operand_types^)? `in` $target {TYPED}"
    )


class Generalize(Transform, name="transform.structured.generalize"):
    """Rewrites a named op as `linalg.generic`."""


class Interchange(Transform, name="transform.structured.interchange"):
    """Reorders the loops of a `linalg.generic`."""

    iterator_interchange: tuple[int, ...] = prop(INT64_ARRAY, default=())
    syntax = f"$target (`iterator_interchange` `=` $iterator_interchange^)? {TYPED}"


class ConvertToLoops(Transform, name="transform.structured.convert_to_loops"):
    """Rewrites an op on buffers as `scf.for` loops, and gives them."""


class DecomposeInterface(Transform, name="transform.structured.decompose_interface"):
    """Rewrites `linalg.softmax` as simpler linalg ops."""


class TileUsingFor(Transform, name="transform.structured.tile_using_for"):
    """Tiles an op. Gives the op for one tile, and an `scf.for` for each size that is not 0."""

    dynamic_sizes: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    static_sizes: tuple[Extent, ...] = prop(EXTENTS, default=())
    interchange: tuple[int, ...] = prop(INT64_ARRAY, default=())
    scalable_sizes: DenseArrayAttr | None = prop(DenseArrayAttr, default=None)
    syntax = (
        "$target `tile_sizes`",
        Sizes("static_sizes", "dynamic_sizes", scalable=True),
        f"(`interchange` `=` $interchange^)? {TYPED}",
    )
    gives = None


class TileUsingForall(Transform, name="transform.structured.tile_using_forall"):
    """Tiles an op for threads. Gives the op for one tile, and the `scf.forall`."""

    num_threads: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    tile_sizes: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    packed_num_threads: Value | None = optional_operand(HANDLE_OR_PARAM, default=None)
    packed_tile_sizes: Value | None = optional_operand(HANDLE_OR_PARAM, default=None)
    static_num_threads: tuple[Extent, ...] = prop(EXTENTS, default=())
    static_tile_sizes: tuple[Extent, ...] = prop(EXTENTS, default=())
    mapping: Attribute | None = prop(default=None)
    syntax = (
        "$target (`num_threads`",
        Sizes("static_num_threads", "num_threads", packed="packed_num_threads"),
        "^)? (`tile_sizes`",
        Sizes("static_tile_sizes", "tile_sizes", packed="packed_tile_sizes"),
        f"^)? (`(` `mapping` `=` $mapping^ `)`)? {TYPED}",
    )
    gives = 2


class TileReduction(Transform, name="transform.structured.tile_reduction_using_for"):
    """Tiles a reduction into partial ones. Gives their fills, that op, the merge and the loop."""

    reduction_dims: tuple[int, ...] = prop(INTEGERS, default=())
    tile_sizes: tuple[int, ...] = prop(INTEGERS, default=())
    syntax = (
        "$target (`reduction_dims` `=` $reduction_dims^)?"
        f" `by` `tile_sizes` `=` $tile_sizes {TYPED}"
    )
    gives = None


class Fuse(Transform, name="transform.structured.fuse"):
    """Tiles an op, and computes its operands tile by tile too. Gives the op and the loops."""

    tile_sizes: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    tile_interchange: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    static_tile_sizes: tuple[Extent, ...] = prop(EXTENTS, default=())
    static_tile_interchange: tuple[Extent, ...] = prop(EXTENTS, default=())
    apply_cleanup: bool = flag()
    use_forall: bool = flag()
    syntax = (
        "$target (`tile_sizes`",
        Sizes("static_tile_sizes", "tile_sizes"),
        "^)? (`interchange`",
        Sizes("static_tile_interchange", "tile_interchange"),
        f"^)? {TYPED}",
    )
    gives = None


class FuseIntoContaining(Transform, name="transform.structured.fuse_into_containing_op"):
    """Computes only the slice that a loop uses, in that loop. Gives the new op and the loop."""

    containing_op: Value = operand(HANDLE)
    syntax, gives = f"$target `into` $containing_op {TYPED}", 2


class Pad(Transform, name="transform.structured.pad"):
    """Pads an op's operands to static sizes. Gives the op, the pads and the copies back."""

    pad_to_multiple_of: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    static_pad_to_multiple_of: tuple[Extent, ...] = prop(EXTENTS, default=())
    padding_values: tuple[Attribute, ...] = prop(ListOf(ATTRIBUTE), default=())
    padding_dimensions: tuple[int, ...] = prop(INTEGERS, default=())
    nofold_flags: tuple[int, ...] = prop(INTEGERS, default=())
    transpose_paddings: tuple[tuple[int, ...], ...] = prop(ListOf(INTEGERS), default=())
    copy_back_op: str = prop(STRING, default="bufferization.materialize_in_destination")
    use_prescribed_tensor_shapes: bool = flag()
    syntax = (
        "$target (`pad_to_multiple_of`",
        Sizes("static_pad_to_multiple_of", "pad_to_multiple_of"),
        f"^)? (`use_prescribed_tensor_shapes` $use_prescribed_tensor_shapes^)? {TYPED}",
    )
    gives = 3


class Promote(Transform, name="transform.structured.promote"):
    """Copies the subviews that an op works on to buffers of their own."""

    operands_to_promote: tuple[int, ...] = prop(INTEGERS, default=())
    use_full_tile_buffers: tuple[bool, ...] = prop(ListOf(BOOL), default=())
    use_full_tiles_by_default: bool = flag()
    use_original_subview_size: bool = flag()
    use_alloca: bool = flag()
    memory_space: Attribute | None = prop(default=None)
    mapping: Attribute | None = prop(default=None)
    alignment: int | None = prop(INT64, default=None)


class LowerPack(Transform, name="transform.structured.lower_pack"):
    """Rewrites `linalg.pack` as a pad, an expand_shape and a transpose, and gives them."""

    pad_like_with_insert_slice: bool = prop(BOOL, key="lowerPadLikeWithInsertSlice", default=True)
    gives = 3


class LowerUnpack(Transform, name="transform.structured.lower_unpack"):
    """Rewrites `linalg.unpack` as an empty, a transpose, a collapse_shape and a slice."""

    unpad_like_with_extract_slice: bool = prop(
        BOOL, key="lowerUnpadLikeWithExtractSlice", default=True
    )
    gives = 4


class Vectorize(Transform, name="transform.structured.vectorize"):
    """Rewrites an op as vector ops of its own shape, or of these sizes under masks."""

    vector_sizes: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    static_vector_sizes: tuple[Extent, ...] = prop(EXTENTS, default=())
    scalable_sizes: DenseArrayAttr | None = prop(DenseArrayAttr, default=None)
    vectorize_nd_extract: bool = flag()
    assume_dynamic_dims_match_vec_sizes: bool = flag()
    create_named_contraction: bool = flag()
    syntax = (
        "$target (`vector_sizes`",
        Sizes("static_vector_sizes", "vector_sizes", scalable=True),
        "^)? attr-dict `:` type($target) (`,` type($vector_sizes)^)?",
    )
    gives = 0


class VectorizeChildren(
    Transform, name="transform.structured.vectorize_children_and_apply_patterns"
):
    """Vectorizes each op of a static shape in a function, and cleans up."""

    fold_type_extensions_into_contract: bool = flag()
    vectorize_padding: bool = flag()
    vectorize_nd_extract: bool = flag()
    flatten_1d_depthwise_conv: bool = flag()
    disable_multi_reduction_to_contract_patterns: bool = flag()
    disable_transfer_permutation_map_lowering_patterns: bool = flag()


class HoistTransfers(Transform, name="transform.structured.hoist_redundant_vector_transfers"):
    """Keeps a vector in registers across the loops that read and write it in one place."""

    verify_non_zero_trip: bool = flag()
