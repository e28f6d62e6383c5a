"""The memref dialect's canonicalization patterns. Importing a module registers its own."""

from . import buffers, metadata, reshapes, subviews
