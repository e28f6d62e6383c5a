"""The reference interpreter: the semantics of each op, with checks for undefined behaviour.

It judges the rest of the compiler, so it uses no fold, no layout algebra and no lowering.
"""

# Importing these gives their ops a meaning.
from . import (
    affine,
    arith,
    complex,
    composites,
    control,
    index,
    linalg,
    math,
    memref,
    ml_program,
    ownership,
    tensor,
    vector,
    vector_memory,
)
from .machine import Machine
from .stops import AssertionFailed, Stop, TooLong, Undefined, Unspecified, Unsupported
