"""The linalg dialect: loop nests over whole arrays, described by indexing maps and a body."""

from .build import build_fill, build_generic, build_named
from .contractions import Contract
from .elementwise import Copy, Elementwise, Fill
from .generic import Generic
from .packing import Pack, Packing, Unpack
from .primitives import Broadcast, Map, Reduce, Transpose
from .softmax import Softmax
from .structured import PARALLEL, REDUCTION, Array, Index, Structured, Yield
