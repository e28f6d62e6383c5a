"""`--approximate-math`: exp, log, tanh, erf, sin and cos on vectors, as inline arithmetic."""

from .rewrite import approximate_math

__all__ = ["approximate_math"]
