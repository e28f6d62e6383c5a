"""The scf dialect: structured loops and conditionals."""

from .build import build_for, build_if, build_while
from .conditionals import ExecuteRegion, If, IndexSwitch
from .loops import Condition, For, While
from .parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn
from .yields import Yield
