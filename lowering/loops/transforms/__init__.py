"""Transformations of `scf.for` and `affine.for` nests, with no opinion on when they pay.

Each returns the loops that result. If it could change what the program does, it raises
`Forbidden` with the reason, and has then changed nothing. Affine ops stay affine.
"""

from .fusion import distribute, fuse
from .legality import Forbidden
from .ranges import skew, split
from .reorder import permute, tile
from .unrolling import jam, unroll

__all__ = ["Forbidden", "distribute", "fuse", "jam", "permute", "skew", "split", "tile", "unroll"]
