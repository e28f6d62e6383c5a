"""The canonicalization patterns of arith. Importing a topic registers its patterns."""

from . import casts, comparisons, sums_and_products
