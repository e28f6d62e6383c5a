"""Test-case reduction: the smallest valid program that still shows a fault."""

from .search import Reducer

__all__ = ["Reducer"]
