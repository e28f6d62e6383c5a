"""The cf dialect: branches between blocks."""

from .ops import Assert, Br, CondBr, Edge
from .switch import Switch
