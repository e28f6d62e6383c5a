"""Explains views: their layouts as formulas, what they rely on, and the elements they select."""

from .explanation import Explanation

__all__ = ["Explanation"]
