"""What the compiler has made, on disk, under a key that covers everything it was made from."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Thread
from typing import Any

import llvmlite
import numpy as np
from llvmlite.binding import llvm_version_info

from minimlir import cache as disk
from minimlir.ir import Error, Op
from minimlir.ir.location import Position

from . import archive
from .engine import LLVMModules, ObjectCode
from .host import abilities_of, host

_SECTION = "code"
_LARGEST_SECTION, _TRIM_EVERY = 64 << 20, 1 << 20  # In bytes.
_PRODUCTS, _LARGEST_PRODUCTS = "models", 4 << 30
SUPPORT: dict[bytes, bytes] = {}
"""The runtime's code that this process has loaded. A saved library takes it along."""


def cached(key: object, make: Callable[[], ObjectCode]) -> ObjectCode:
    """Load the code from disk, or make and store it. `repr(key)` must cover all its inputs."""
    full_key = _digest(key)
    if not (data := SUPPORT.get(full_key) or disk.load(_SECTION, full_key)):
        disk.store(_SECTION, full_key, data := pickle.dumps(make()))
        # Trimming looks at every file, so all processes together do it about once a mebibyte.
        if int.from_bytes(os.urandom(4)) % _TRIM_EVERY < len(data):
            disk.trim(_SECTION, _LARGEST_SECTION)
    if isinstance(key, LLVMModules):
        SUPPORT[full_key] = data
    return ObjectCode(*pickle.loads(data))


def cached_products(key: object) -> Any:
    """What `caching_products` stored, with the weights mapped; or None."""
    with suppress(OSError, Error), disk.opened(_PRODUCTS, _digest(key)) as file:
        return archive.read(file)[_PRODUCTS]()
    return None


@contextmanager
def caching_products(key: object, products: dict[object, Any]) -> Iterator[None]:
    """Stores them as they are now. Another core writes the weights while the body runs."""

    def store(products: object) -> None:
        disk.trim(_PRODUCTS, _LARGEST_PRODUCTS)
        with suppress(OSError), disk.created(_PRODUCTS, _digest(key)) as file:
            archive.write(file, {_PRODUCTS: products})

    (thread := Thread(target=store, args=({**products},))).start()
    yield
    thread.join()


def _digest(key: object) -> bytes:
    return sha256(toolchain() + ascii(key).encode()).digest()


def fingerprint(module: Op) -> bytes:
    """A digest of the IR, its weights, and the lines and columns of its ops."""
    from minimlir.syntax.printer import Style, print_op

    locations = [op.loc for op in module.walk()]
    sources = dict.fromkeys(at.source for at in locations if isinstance(at, Position))
    places = [at.offset if isinstance(at, Position) else str(at) for at in locations]
    blobs = getattr(module, "resources", {})
    weights = [blob.data for blob in blobs.values()]
    text = print_op(module, Style(generic=True, weights=weights))  # It leaves no op implicit.
    lines = [(source.name, source.line_starts) for source in sources]
    digest = sha256(ascii((text, places, lines, [*blobs], [*map(len, weights)])).encode())
    for data in weights:
        digest.update(data)
    return digest.digest()


@cache
def toolchain() -> bytes:
    """A digest of the CPU, the releases of LLVM, Python and NumPy, and this package's files."""
    machine = llvmlite.__version__, llvm_version_info, host(), abilities_of(host())
    digest = sha256(repr((machine, sys.version_info[:2], np.__version__)).encode())
    for folder, inner, names in os.walk(Path(__file__).parents[1], followlinks=True):
        inner[:] = sorted({*inner} - {"__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".ll", ".mlir", ".lark")):
                digest.update(name.encode() + Path(folder, name).read_bytes())
    return digest.digest()
