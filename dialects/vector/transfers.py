"""Transfers: accesses that may transpose, repeat, be masked and run past the end of a buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minimlir.ir import CHANGED, AffineMap, Attribute, Folded, Invalid, Type, Value
from minimlir.ir.affine import Constant, Dim
from minimlir.ir.arguments import REQUIRED
from minimlir.ir.constraints import VECTOR
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, optional_operand, prop, result, results
from minimlir.ir.interfaces import Update
from minimlir.ir.kinds import AFFINE_MAP, BOOL, ListOf
from minimlir.ir.traits import READ, WRITE
from minimlir.ir.types import I1, INDEX, MemRefType, ScalarType, ShapedType, VectorType
from minimlir.ir.verifier import require_types
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import AttrDict, Piece

from .masks import Mask, Maskable, uniform_value
from .memory import MEMREF_OR_TENSOR, Access
from .rearranging import row_bits
from .shapes import MASK, UNIT_AXIS, axes, lane_type, require_type, vector_of

if TYPE_CHECKING:
    from minimlir.syntax.printer import Printer


def minor_identity(dims: int, results: int) -> AffineMap:
    """The map that selects the last dimensions, in order."""
    return AffineMap.selecting(dims, range(dims - results, dims))


def _transfer_rank(base: ShapedType, vector: VectorType) -> int:
    """How many of the vector's dimensions move through `base`. The rest are in its elements."""
    return vector.rank - len(axes(base.element))


def _default_map(base: ShapedType, vector: VectorType) -> AffineMap:
    rank = _transfer_rank(base, vector)
    if not base.rank and vector.shape == (1,) and rank:
        return AffineMap.of(0, 0, [0])
    if not 0 <= rank <= base.rank:
        raise Invalid(f"a transfer between {base} and {vector} needs a 'permutation_map'")
    return minor_identity(base.rank, rank)


def _dimensions(map: AffineMap) -> list[int | None]:
    return [expr.position if isinstance(expr, Dim) else None for expr in map.results]


def _mask_type(map: AffineMap, vector: VectorType) -> VectorType:
    pairs = zip(_dimensions(map), axes(vector), strict=False)
    in_memory_order = sorted((dim, axis) for dim, axis in pairs if dim is not None)
    return vector_of([axis for _, axis in in_memory_order] or [UNIT_AXIS], I1)


class _Attributes(AttrDict):
    """Leaves out the map and `in_bounds` where they are what reading would supply."""

    def entries(self, op: Any) -> dict[str, Attribute]:
        entries = super().entries(op)
        if op.is_minor_identity:
            del entries["permutation_map"]
        if not any(op.in_bounds):
            del entries["in_bounds"]
        return entries


class _Types(Piece):
    """`type, type`: those of `base` and of the vector, from which the other operands' follow."""

    grammar = 'TYPE "," TYPE'

    def __init__(self, *fields: str) -> None:
        self.fields = fields

    def read(self, draft: Draft, *items: Type) -> None:
        base, vector = items if self.fields[0] == "base" else reversed(items)
        if not (isinstance(base, ShapedType) and MEMREF_OR_TENSOR.accepts(base)):
            raise Invalid(f"expected {MEMREF_OR_TENSOR.description}, but found {base}")
        if not isinstance(vector, VectorType):
            raise Invalid(f"expected a vector, but found {vector}")
        props = draft.props
        if props["permutation_map"] is REQUIRED:
            props["permutation_map"] = _default_map(base, vector)
        if props["in_bounds"] is REQUIRED:
            props["in_bounds"] = (False,) * len(props["permutation_map"].results)
        draft.types.update(zip(self.fields, ([type] for type in items), strict=True))
        draft.types["padding"] = [base.element]
        if draft.uses.get("mask"):
            draft.types["mask"] = [_mask_type(props["permutation_map"], vector)]

    def write(self, op: Transfer, printer: Printer) -> str:
        return printer.types_of(getattr(op, field) for field in self.fields)


class Transfer(Maskable, Access):
    """Dimension `i` of the vector runs along the dimension that result `i` of the map names.

    A result of 0 repeats the data instead. Lanes past the end of a dimension are left out, unless
    `in_bounds` promises that there are none. `mask` is laid out in the order of memory.
    """

    permutation_map: AffineMap = prop(AFFINE_MAP, kw_only=True)
    in_bounds: tuple[bool, ...] = prop(ListOf(BOOL), kw_only=True)

    if TYPE_CHECKING:

        @property
        def mask(self) -> Value[VectorType] | None: ...
        @mask.setter
        def mask(self, mask: Value[VectorType] | None) -> None: ...

    @property
    def dimensions(self) -> list[int | None]:
        """For each dimension of the vector, the one of `base` that it runs along, if any."""
        return _dimensions(self.permutation_map)

    @property
    def is_minor_identity(self) -> bool:
        map = self.permutation_map
        return len(map.results) <= map.dims and map is minor_identity(map.dims, len(map.results))

    def mask_type(self) -> VectorType:
        return _mask_type(self.permutation_map, self.vector_type)

    def fold(self) -> Folded:
        """Notes the dimensions that are provably in bounds, and drops a mask that is all true."""
        if (in_bounds := self._known_in_bounds()) != self.in_bounds:
            self.in_bounds = in_bounds
        elif self.mask and uniform_value(self.mask):
            self.mask = None
        else:
            return super().fold()
        return CHANGED

    def _known_in_bounds(self) -> tuple[bool, ...]:
        base, vector, dims = self.base.type, self.vector_type, self.dimensions
        if lane_type(base.element) is not vector.element:
            return self.in_bounds  # Lanes and elements differ in size.
        known = list(self.in_bounds)
        for number, (dim, axis) in enumerate(zip(dims, axes(vector), strict=False)):
            if dim is not None and not axis.scalable:
                start, size = self.indices[dim].as_int, base.shape[dim]
                if start is not None and isinstance(size, int):
                    known[number] |= 0 <= start <= size - axis.size
        if all(fits or dim is None for fits, dim in zip(known, dims, strict=True)):
            return (True,) * len(known)
        return tuple(known)

    def verify(self) -> None:
        super().verify()
        base, vector = self.base.type, self.vector_type
        if (rank := _transfer_rank(base, vector)) < 0:
            raise self.error(f"vector {vector} has fewer dimensions than an element of {base}")
        if all(isinstance(lane_type(type), ScalarType) for type in (base.element, vector)):
            if (bits := row_bits(base.element)) and row_bits(vector) % bits:
                raise self.error(f"a row of {vector} is not a whole number of {base.element}")
        else:
            require_type("element type", lane_type(base.element), vector.element)
        self._verify_map(rank)
        if len(self.in_bounds) != rank:
            raise self.error(f"needs {rank} in 'in_bounds', but has {len(self.in_bounds)}")
        if self.mask:
            if isinstance(base.element, VectorType):
                raise self.error(f"cannot take a mask, since the elements of {base} are vectors")
            require_type("mask", self.mask.type, self.mask_type())

    def _verify_map(self, rank: int) -> None:
        map, dims = self.permutation_map, self.base.type.rank
        if (map.dims, map.symbols, len(map.results)) != (dims, 0, rank):
            raise self.error(
                f"needs a map with {count(dims, 'dimension')}, no symbols and "
                f"{count(rank, 'result')}, but has {map.body}"
            )
        moving = [expr for expr in map.results if expr is not Constant(0)]
        if len(set(moving)) < len(moving) or not all(isinstance(expr, Dim) for expr in moving):
            raise self.error(f"needs each result of {map.body} to be 0 or a different dimension")


class TransferRead(Transfer, name="vector.transfer_read"):
    """Reads a vector. The lanes that are out of bounds or masked off are `padding`."""

    base: Value[MemRefType] = operand(MEMREF_OR_TENSOR, effect=READ)
    indices: Sequence[Value] = operands(INDEX)
    padding: Value = operand()
    mask: Value[VectorType] | None = optional_operand(MASK, default=None)
    out: Value[VectorType] = result(VECTOR)
    syntax = (
        "$base `[` $indices `]` `,` $padding (`,` $mask^)?",
        _Attributes(),
        "`:`",
        _Types("base", "out"),
    )
    takes_pass_thru = True

    def verify(self) -> None:
        super().verify()
        require_type("padding", self.padding.type, self.base.type.element)

    def fold(self) -> Folded:
        """read(write(v, t, i), i) = v, if every lane was written and is read."""
        write = self.base.producer(TransferWrite)
        if write and (write.indices, write.props) == (self.indices, self.props):
            is_masked = (
                write.mask or self.mask or (self.parent and self.parent.name == "vector.mask")
            )
            if write.value.type is self.out.type and all(self.in_bounds) and not is_masked:
                return write.value
        return super().fold()


class TransferWrite(Transfer, Update, name="vector.transfer_write"):
    """Writes a vector, apart from the lanes that are out of bounds or masked off."""

    value: Value[VectorType] = operand(VECTOR)
    base: Value[MemRefType] = operand(MEMREF_OR_TENSOR, effect=WRITE)
    indices: Sequence[Value] = operands(INDEX)
    mask: Value[VectorType] | None = optional_operand(MASK, default=None)
    updated: Sequence[Value] = results()
    syntax = (
        "$value `,` $base `[` $indices `]` (`,` $mask^)?",
        _Attributes(),
        "`:`",
        _Types("value", "base"),
    )

    destinations = (1,)
    only_moves = True

    def reads_operand(self, position: int) -> bool:
        fits = self.base.type.shape == self.vector_type.shape and self.permutation_map.is_identity
        is_masked = self.mask or isinstance(self.parent, Mask)
        return bool(is_masked) or not fits or any(index.as_int != 0 for index in self.indices)

    def infer(self) -> list[Type]:
        return self.updated_tensor()

    def verify(self) -> None:
        super().verify()
        if None in self.dimensions:
            raise self.error(f"cannot repeat a dimension, as {self.permutation_map.body} does")
        require_types(self, "results", self.result_types, self.infer())
