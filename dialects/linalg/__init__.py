"""The linalg dialect: loop nests over whole arrays, described by indexing maps and a body."""

from .contractions import *
from .elementwise import *
from .generic import *
from .primitives import *
from .structured import *
