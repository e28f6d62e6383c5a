"""The vector dialect."""

from .printing import Print

__all__ = ["Print"]
