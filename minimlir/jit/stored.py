"""What the compiler has made, on disk, under a key that covers everything it was made from."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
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
SUPPORT: dict[bytes, ObjectCode] = {}
"""The runtime's code that this process has loaded. A saved library takes it along."""


def cached(key: object, make: Callable[[], ObjectCode]) -> ObjectCode:
    """Load the code from disk, or make and store it. `repr(key)` must cover all its inputs."""
    full_key = toolchain() + ascii(key).encode()
    if not isinstance(key, LLVMModules):
        return _from_disk(full_key, make)
    digest = sha256(full_key).digest()
    return SUPPORT.get(digest) or SUPPORT.setdefault(digest, _from_disk(full_key, make))


def _from_disk(full_key: bytes, make: Callable[[], ObjectCode]) -> ObjectCode:
    if data := disk.load(_SECTION, full_key):
        header, _, image = data.partition(b"\n")
        exports, imports, faults = json.loads(header)
        return ObjectCode(image, tuple(exports), tuple(imports), tuple(map(tuple, faults)))
    code = make()
    header = json.dumps([code.exports, code.imports, code.faults]).encode()
    data = header + b"\n" + code.image
    disk.store(_SECTION, full_key, data)
    # Trimming looks at every file, so all processes together do it about once a mebibyte.
    if int.from_bytes(os.urandom(4)) % _TRIM_EVERY < len(data):
        disk.trim(_SECTION, _LARGEST_SECTION)
    return code


def cached_products(key: object) -> Any:
    """What `cache_products` stored, with the weights mapped; or None."""
    with (
        suppress(OSError, Error),
        disk.opened(_PRODUCTS, toolchain() + ascii(key).encode()) as file,
    ):
        return archive.read(file)[_PRODUCTS]()
    return None


def cache_products(key: object, products: object) -> None:
    with suppress(OSError):
        disk.trim(_PRODUCTS, _LARGEST_PRODUCTS)
        with disk.created(_PRODUCTS, toolchain() + ascii(key).encode()) as file:
            archive.write(file, {_PRODUCTS: products})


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
