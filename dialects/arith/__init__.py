"""The arith dialect: constants, and arithmetic on integers and floats."""

from .casts import *
from .comparisons import *
from .constants import *
from .families import *
from .floats import *
from .integers import *
from .reductions import *
