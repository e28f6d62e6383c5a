"""The vector dialect: values of many lanes, in any number of dimensions."""

from .combining import *
from .elements import *
from .masks import *
from .memory import *
from .printing import *
from .products import *
from .rearranging import *
from .reductions import *
from .transfers import *
