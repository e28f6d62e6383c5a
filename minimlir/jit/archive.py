"""A file of named pickles, whose large buffers are mapped when it is read, and not copied.

This is a stored format. After the header come the pickles and their buffers, then a JSON index
of their spans, padded with spaces to a whole block. The checksum covers all but the first block.
"""

from __future__ import annotations

import json
import mmap
import os
import pickle
import struct
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any, BinaryIO

import numpy as np

from minimlir.ir import Error

_MAGIC, _VERSION = b"\x89minimlir\r\n\0", 1
_HEADER = struct.Struct("<12sIQ32s")  # Those two, where the index starts, and the checksum.
_ALIGNMENT, _BLOCK, _CHUNK = 64, 1 << 12, 1 << 22


def write(file: BinaryIO, sections: Mapping[str, object]) -> None:
    """A buffer that several objects share is written once."""
    spans, index = dict[tuple[int, int], tuple[int, int]](), dict[str, list[object]]()
    buffers: dict[str, list[Any]] = {name: [] for name in sections}
    for name, value in sections.items():
        buffers[name].insert(0, pickle.dumps(value, 5, buffer_callback=buffers[name].append))
    file.write(bytes(_BLOCK))
    for name in sections:
        for array in (np.frombuffer(each, np.uint8) for each in buffers[name]):
            if (key := (array.ctypes.data, array.size)) not in spans:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans[key] = file.tell(), file.write(array.data)
            index.setdefault(name, []).append(spans[key])
    start = file.tell()
    file.write(json.dumps(index).encode())
    file.write(b" " * (-file.tell() % _BLOCK))
    header = _HEADER.pack(_MAGIC, _VERSION, start, _checksum(file, start))
    file.seek(0)
    file.write(header)


def read(file: BinaryIO) -> dict[str, Callable[[], Any]]:
    """A function for each section, which unpickles it. An `Error` says what the file is instead."""
    first = file.read(_BLOCK)
    magic, version, start, checksum = _HEADER.unpack_from(first.ljust(_HEADER.size))
    if magic != _MAGIC:
        raise Error("it was not made by minimlir.save")
    if version != _VERSION:
        raise Error(f"it is in format {version}, which needs a later release, or it is damaged")
    is_whole = os.fstat(file.fileno()).st_size % _BLOCK == 0 and not any(first[_HEADER.size :])
    if not (is_whole and checksum == _checksum(file, start)):
        raise Error("it is damaged or incomplete")
    data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return {
        name: partial(pickle.loads, pickled, buffers=buffers)
        for name, spans in json.loads(bytes(data[start:])).items()
        for pickled, *buffers in [[data[at : at + size] for at, size in spans]]
    }


def _checksum(file: BinaryIO, start: int) -> bytes:
    """A digest of the sum of each block's words, which takes no longer than reading them."""
    digest, size = sha256(b"%d" % start), file.seek(0, os.SEEK_END)
    for at in range(0, size, _CHUNK):  # So that weights which no call reads do not stay resident.
        chunk = mmap.mmap(file.fileno(), min(_CHUNK, size - at), access=mmap.ACCESS_READ, offset=at)
        blocks = np.frombuffer(chunk, "<u8").reshape(-1, _BLOCK // 8)[at == 0 :]
        digest.update(blocks.sum(1).astype("<u8").data)
    return digest.digest()
