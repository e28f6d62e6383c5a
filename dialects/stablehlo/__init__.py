"""StableHLO and chlo, as JAX writes them. Their meaning is their lowering, in `lowering/frontends`.

That is also where shapes are checked.
"""

from .ops import ELEMENTWISE_OPS, Hlo, fields_of

__all__ = ["ELEMENTWISE_OPS", "Hlo", "fields_of"]
