"""The linalg dialect: loop nests over whole arrays, described by indexing maps and a body."""

from .build import build_fill, build_generic
from .contractions import Contract
from .elementwise import Copy, Elementwise, Fill
from .generic import Generic
from .primitives import Broadcast, Map, Reduce, Transpose
from .structured import PARALLEL, Array, Index, Structured, Yield
