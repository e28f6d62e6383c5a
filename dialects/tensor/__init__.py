"""The tensor dialect: arrays as values, which have no address and never change."""

from .elements import Extract, Gather, Insert, Scatter
from .making import Concat, Empty, FromElements, Generate, Pad, Splat, Yield
from .shapes import Bitcast, Cast, CollapseShape, Dim, ExpandShape, Rank, Reshape, sizes_of
from .slices import ExtractSlice, InsertSlice, ParallelInsertSlice, Slice

__all__ = [
    "Bitcast",
    "Cast",
    "CollapseShape",
    "Concat",
    "Dim",
    "Empty",
    "ExpandShape",
    "Extract",
    "ExtractSlice",
    "FromElements",
    "Gather",
    "Generate",
    "Insert",
    "InsertSlice",
    "Pad",
    "ParallelInsertSlice",
    "Rank",
    "Reshape",
    "Scatter",
    "Slice",
    "Splat",
    "Yield",
    "sizes_of",
]
