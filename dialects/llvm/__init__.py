"""The llvm dialect: LLVM IR as ops. It is the last stop before `minimlir.lowering.emit`."""

from .aggregates import *
from .arithmetic import *
from .branches import *
from .calls import *
from .casts import *
from .constants import *
from .intrinsics import *
from .memory import *
from .symbols import *
from .types import *
