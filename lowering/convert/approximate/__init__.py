"""`--approximate-math`: exp, log, tanh and the like on vectors, as inline arithmetic."""

from .rewrite import approximate_math

__all__ = ["approximate_math"]
