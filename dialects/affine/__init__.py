"""The affine dialect: loops, conditions and accesses whose indices are affine maps."""

from .arithmetic import *
from .control import *
from .indexing import *
from .mapped import *
from .memory import *
