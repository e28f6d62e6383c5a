"""How much the C library has handed out."""

import ctypes
import gc

import pytest

from minimlir.jit.runtime.faults import _words
from minimlir.jit.runtime.native import libc

MANY = 1 << 23
"""Bytes: far more than a test's own bookkeeping takes."""


class Statistics(ctypes.Structure):
    _fields_ = (("words", ctypes.c_size_t * 10),)


def allocated():
    """Without the blocks that wait to be used again."""
    return held() - _words["idle_bytes"].value


def held():
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("only glibc tells what is allocated")
    gc.collect()
    words = ctypes.CFUNCTYPE(Statistics)(("mallinfo2", libc))().words
    return words[4] + words[7]  # Mapped, and in the heap.
