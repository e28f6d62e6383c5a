"""The vector dialect's canonicalization patterns. Importing them registers them."""

from . import constants, masks, moves

__all__ = ["constants", "masks", "moves"]
