"""The memref dialect: buffers, views of them, and access to their elements."""

from .access import *
from .allocation import *
from .casts import *
from .dma import *
from .metadata import *
from .views import *
