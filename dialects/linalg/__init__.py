"""The linalg dialect: loop nests over whole arrays, described by indexing maps and a body."""

from .build import *
from .contractions import *
from .elementwise import *
from .generic import *
from .primitives import *
from .structured import *
