"""The memref dialect: buffers, views of them, and access to their elements."""

from .access import Access, AtomicRMW, AtomicYield, Copy, GenericAtomicRMW, Load, Prefetch, Store
from .allocation import (
    Alloc,
    Alloca,
    AllocaScope,
    AllocaScopeReturn,
    Allocation,
    Dealloc,
    GetGlobal,
    Global,
    Realloc,
)
from .casts import Alias, AssumeAlignment, Cast, DistinctObjects, MemorySpaceCast, fold_casts
from .dma import DmaStart, DmaWait
from .metadata import (
    ByteView,
    Dim,
    ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata,
    Rank,
    ReinterpretCast,
    Reshape,
)
from .views import CollapseShape, ExpandShape, SubView, Transpose, View
