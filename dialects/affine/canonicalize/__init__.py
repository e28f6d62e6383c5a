"""The affine dialect's canonicalization patterns. Importing a module registers its rules."""

from . import control, indexing, maps, memory
