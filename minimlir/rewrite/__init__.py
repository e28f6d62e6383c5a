"""Changing IR: patterns, the greedy driver that applies them, and passes."""

from .greedy import apply_greedily
from .patterns import Patterns, Replacement
from .rewriter import Rewriter
