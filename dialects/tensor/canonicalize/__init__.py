"""The tensor dialect's canonicalization patterns. Importing a module registers its own."""

from minimlir.dialects.memref.canonicalize import reshapes

from . import elements, sizes, types
