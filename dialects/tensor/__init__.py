"""The tensor dialect: arrays as values, which have no address and never change."""

from .elements import Extract, Gather, Insert, Scatter
from .making import Concat, Empty, FromElements, Generate, Pad, Splat, Yield
from .shapes import Bitcast, Cast, CollapseShape, Dim, ExpandShape, Rank, Regroup, Reshape, sizes_of
from .slices import ExtractSlice, Insertion, InsertSlice, ParallelInsertSlice, Slice
