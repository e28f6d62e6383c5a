"""The transform dialect: scripts whose values are handles to the ops of a program, the payload.

`lowering/schedule` gives the ops their meaning.
"""

from . import control, loops, own, patterns, structured

__all__ = ["control", "loops", "own", "patterns", "structured"]
