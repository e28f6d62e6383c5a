"""The affine dialect: loops, conditions and accesses whose indices are affine maps."""

from .arithmetic import Apply, Extremum, Max, Min
from .control import For, If, Parallel, Yield, build_for
from .indexing import DelinearizeIndex, LinearizeIndex
from .mapped import Applied, Mapped
from .memory import Access, DmaStart, DmaWait, Load, Prefetch, Store, VectorLoad, VectorStore
