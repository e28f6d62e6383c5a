"""Whether a change to a program changed what it does, judged by the interpreter."""

from .report import Comparison
from .search import compare_modules

__all__ = ["Comparison", "compare_modules"]
