"""The cf dialect: branches between blocks."""

from .ops import *
from .switch import *
