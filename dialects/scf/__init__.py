"""The scf dialect: structured loops and conditionals."""

from .build import *
from .conditionals import *
from .loops import *
from .parallel import *
from .yields import *
