"""The transform ops that pad, promote and decompose linalg ops, and the patterns on slices."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import linalg, memref, tensor
from minimlir.dialects.bufferization import MaterializeInDestination
from minimlir.dialects.linalg.structured import scalar_of
from minimlir.dialects.transform import structured
from minimlir.ir import CHANGED, FloatAttr, IntegerAttr, Op
from minimlir.ir.diagnostics import listed
from minimlir.lowering.convert.linalg_to_loops import lower_to_loops
from minimlir.lowering.structured import composites, decompose, generalize, pad, unit_dims
from minimlir.lowering.structured.promote import promote_operands as promote
from minimlir.lowering.views import expand_strided_metadata, fold_aliases
from minimlir.rewrite import Patterns, Replacement, Rewriter

from ..interpreter import Declined, Interpreter, for_each_target, pattern_sets

_COPIES = {kind.name: kind for kind in (MaterializeInDestination, linalg.Copy)} | {"none": None}
_MADE: dict[type[Op], tuple[type[Op], ...]] = {
    linalg.Pack: (tensor.Pad, tensor.ExpandShape, linalg.Transpose),
    linalg.Unpack: (tensor.Empty, linalg.Transpose, tensor.CollapseShape, tensor.ExtractSlice),
}
_single_tiles = Patterns()
for_each_target(structured.ConvertToLoops, linalg.Structured)(lambda _, op, r: [lower_to_loops(op)])
pattern_sets(
    {
        "linalg.decompose_pad": decompose.pads,
        "linalg.decompose_pack_unpack": _single_tiles,
        "linalg.fold_unit_extent_dims_via_reshapes": unit_dims.by_reshapes,
        "linalg.fold_unit_extent_dims_via_slices": unit_dims.by_slices,
        "tensor.fold_tensor_subset_ops": fold_aliases.subsets,
        "tensor.fold_tensor_subset_ops_into_vector_transfers": fold_aliases.subsets,
        "memref.fold_memref_alias_ops": fold_aliases.aliases,
        "memref.expand_strided_metadata": expand_strided_metadata.expand,
    }
)


@_single_tiles.on(linalg.Packing)
def lower_single_tile(op: linalg.Packing, b: Rewriter) -> Replacement:
    packed = max(op.source.type.shape, op.dest.type.shape, key=len)
    is_single = all(packed[op.order.index(dim)] == 1 for dim in op.tiled)
    return CHANGED if is_single and composites.lower_packing(op, b) else None


@for_each_target(structured.LowerPack, linalg.Pack)
@for_each_target(structured.LowerUnpack, linalg.Unpack)
def lower_packing(op: Op, target: linalg.Packing, run: Interpreter) -> Any:
    made = composites.lower_packing(target, Rewriter().move_before(target), *op.props.values())
    return [[each for each in made if isinstance(each, kind)] for kind in _MADE[type(target)]]


@for_each_target(structured.Generalize, linalg.Structured)
@for_each_target(structured.DecomposeInterface, linalg.Softmax)
def to_generic(op: Op, target: Any, run: Interpreter) -> Any:
    rule = composites.softmax if isinstance(target, linalg.Softmax) else generalize.generalize
    b = Rewriter().move_before(target)
    b.commit(target, made := rule(target, b))
    return [target if made is None else made]


@for_each_target(structured.Pad, linalg.Structured)
def pad_op(op: structured.Pad, target: linalg.Structured, run: Interpreter) -> Any:
    dims, values = op.padding_dimensions, []
    sizes: Any = run.sizes(op, op.static_pad_to_multiple_of, op.pad_to_multiple_of)
    if sizes and [*map(type, sizes)] != [int] * len(dims):
        raise op.error("needs a constant multiple for each of the 'padding_dimensions'")
    if op.copy_back_op not in _COPIES:
        raise op.error(f"needs one of {listed(_COPIES)} as its 'copy_back_op'")
    for given, operand in zip(op.padding_values, target.operands, strict=False):
        if isinstance(given, IntegerAttr | FloatAttr) and given.type is scalar_of(operand.type):
            values.append(given.value)
        else:
            raise op.error(f"needs a number to pad a {operand.type} with, not {given}")
    multiples = dict(zip(dims, sizes or [1] * len(dims), strict=True))
    nofold = [n for n, is_set in enumerate(op.nofold_flags) if is_set]
    copy, uses_bounds = _COPIES[op.copy_back_op], not op.use_prescribed_tensor_shapes
    return pad.pad(target, multiples, values, nofold, copy, uses_bounds)


@for_each_target(structured.Promote, linalg.Structured)
def promote_op(op: structured.Promote, target: linalg.Structured, run: Interpreter) -> Any:
    if op.mapping:
        raise Declined(op, "cannot take a 'mapping', since GPUs are not supported")
    flags, default = dict(enumerate(op.use_full_tile_buffers)), op.use_full_tiles_by_default
    full = [n for n in range(len(target.operands)) if flags.get(n, default)]
    buffers = memref.Alloca if op.use_alloca else memref.Alloc, op.alignment, op.memory_space
    promote(target, op.operands_to_promote, full, not op.use_original_subview_size, *buffers)
    return [target]
