"""The scf dialect's patterns. An op's own rules go before those that all region ops share."""

from . import conditionals, loops, parallel

# isort: split
from . import channels
