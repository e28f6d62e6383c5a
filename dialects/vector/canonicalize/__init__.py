"""The vector dialect's canonicalization patterns. Importing them registers them."""

from . import constants, masks, moves
