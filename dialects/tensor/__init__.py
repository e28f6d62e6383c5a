"""The tensor dialect: arrays as values, which have no address and never change."""

from .elements import *
from .making import *
from .shapes import *
from .slices import *
