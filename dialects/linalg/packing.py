"""Ops that store a tensor tile by tile, and back."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.memref.casts import require_same, shape_mismatch
from minimlir.ir import DYNAMIC, INDEX, Extent, Mixed, Op, Value, mixed
from minimlir.ir.constraints import TENSOR, element_of, same_as
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operand, operands, optional_operand, prop, result
from minimlir.ir.interfaces import Update
from minimlir.ir.kinds import EXTENTS, INT64_ARRAY
from minimlir.ir.traits import NO_EFFECTS
from minimlir.ir.types import TensorType
from minimlir.syntax.directives import MixedList


class _Moving(Op):
    source: Value[TensorType] = operand(TENSOR)
    dest: Value[TensorType] = operand(TENSOR)


class Packing(Update, _Moving, traits=NO_EFFECTS):
    """Each of the dimensions `tiled` is split in two. The packed tensor has first the dimensions
    that count tiles, in the order `permutation`, and then those of one tile."""

    dynamic_tiles: Sequence[Value] = operands(INDEX)
    tiled: tuple[int, ...] = prop(INT64_ARRAY, key="inner_dims_pos")
    static_tiles: tuple[Extent, ...] = prop(EXTENTS, key="static_inner_tiles")
    permutation: tuple[int, ...] = prop(INT64_ARRAY, key="outer_dims_perm", default=())
    destinations = (1,)

    @property
    def tiles(self) -> list[Mixed]:
        return mixed.join(self.static_tiles, self.dynamic_tiles)

    @property
    def order(self) -> Sequence[int]:
        """The plain dimension that each of the outer ones stands for."""
        return self.permutation or range(min(self.source.type.rank, self.dest.type.rank))

    def verify_tiles(self, plain: TensorType, packed: TensorType) -> None:
        require_same(self, "element")
        mixed.require_filled(self.static_tiles, self.dynamic_tiles, "tile size")
        dims, tiles = range(plain.rank), dict(zip(self.tiled, self.static_tiles, strict=False))
        if not len(self.tiled) == len(self.static_tiles) == len(tiles.keys() & dims):
            raise self.error(f"needs a different dimension of {plain} for each tile size")
        if any(isinstance(tile, int) and tile < 1 for tile in tiles.values()):
            raise self.error(f"needs positive tile sizes, but has [{listed(self.static_tiles)}]")
        if self.permutation and sorted(self.permutation) != [*dims]:
            wanted, found = count(plain.rank, "dimension"), listed(self.permutation)
            raise self.error(f"needs a permutation of {wanted}, but has [{found}]")
        outer = [_tile_count(plain.shape[d], tiles.get(d, 1)) for d in self.permutation or dims]
        like = packed.with_shape((*outer, *self.static_tiles))
        if shape_mismatch(like, packed) or packed.shape[plain.rank :] != self.static_tiles:
            raise self.error(f"needs a packed type like {like}, but has {packed}")


def _tile_count(size: Extent, tile: Extent) -> Extent:
    return -(-size // tile) if isinstance(size, int) and isinstance(tile, int) else DYNAMIC


_TILING = (
    "(`outer_dims_perm` `=` $permutation^)? `inner_dims_pos` `=` $tiled `inner_tiles` `=`",
    MixedList("static_tiles", "dynamic_tiles"),
    "`into` $dest attr-dict `:` type($source) `->` type($dest)",
)


class _Padding(_Moving):
    padding: Value | None = optional_operand(element_of("source"), default=None, kw_only=True)


class Pack(Packing, _Padding, name="linalg.pack"):
    """The source in tiles. Where the last ones reach past its end, they hold `padding`."""

    out: Value[TensorType] = result(same_as("dest"), hint="pack")
    syntax = ("$source (`padding_value` `(` $padding^ `:` type($padding) `)`)?", *_TILING)

    def verify(self) -> None:
        self.verify_tiles(self.source.type, self.dest.type)
        for dim, tile in zip(self.tiled, self.static_tiles, strict=True):
            size, tiles = self.source.type.shape[dim], self.dest.type.shape[self.order.index(dim)]
            part = tiles if tile is DYNAMIC else tile
            is_ragged = isinstance(size, int) and isinstance(part, int) and part and size % part
            if is_ragged and not self.padding:
                raise self.error(f"needs a padding_value, as {part} does not divide {size}")


class Unpack(Packing, name="linalg.unpack"):
    """Undoes a `pack`. What lies past the end of the destination is dropped."""

    out: Value[TensorType] = result(same_as("dest"), hint="unpack")
    syntax = ("$source", *_TILING)

    def verify(self) -> None:
        self.verify_tiles(self.dest.type, self.source.type)
