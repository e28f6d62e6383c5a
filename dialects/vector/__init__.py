"""The vector dialect: values of many lanes, in any number of dimensions."""

from .combining import ANY_ORDER, COMBINERS, combiner
from .elements import (
    POISON_INDEX,
    Broadcast,
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    Step,
    ToElements,
    VScale,
)
from .masks import ConstantMask, CreateMask, Mask, Maskable, Yield
from .memory import (
    Access,
    CompressStore,
    ExpandLoad,
    Gather,
    Load,
    MaskedLoad,
    MaskedStore,
    Scatter,
    Store,
)
from .printing import Print
from .products import FMA, Contract, OuterProduct
from .rearranging import BitCast, Deinterleave, Interleave, ShapeCast, Shuffle, Transpose, TypeCast
from .reductions import MultiReduction, Reduction, Scan
from .transfers import Transfer, TransferRead, TransferWrite, minor_identity
