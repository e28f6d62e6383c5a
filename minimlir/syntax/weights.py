"""Reads an input in two parts: the bytes of its weights, and the short text that is left.

Locations keep that text alive, and the parser searches it, so it must not hold gigabytes of digits.
"""

from __future__ import annotations

import mmap
import re
from os import PathLike
from pathlib import Path

from minimlir.ir import Error
from minimlir.ir.dense import aligned_buffer
from minimlir.ir.location import Source

_LONG_STRING, _KEPT, _CHUNK = 1 << 12, 1 << 7, 1 << 17  # In characters.
_CONSTANT = b"constant dense<", b"> = dense<"
_RESOURCES = re.compile(rb"^[ \t]*\{-#", re.MULTILINE)
_LAST_ON_ITS_LINE = re.compile(rb'"([,}# -]*|> : [^%"\n]*)\r?\n')
"""Only such a string is shortened, so that no op changes its column."""


def read_source(given: str | PathLike[str]) -> Source:
    """Text or a file. A string is text, unless it is one line that ends in `.mlir`."""
    if isinstance(given, str) and ("\n" in given or not given.endswith(".mlir")):
        text = given.removeprefix("\ufeff")
        return _split(text.encode(), Source("").name) if text.isascii() else Source(text)
    path = Path(given)
    try:
        with path.open("rb") as file:
            is_large = path.stat().st_size > _CHUNK
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
    except OSError as error:
        raise Error(f"cannot read '{path}': {error.strerror}") from error
    return _split(data, str(path))


def _split(text: bytes | mmap.mmap, name: str) -> Source:
    pieces, decoded = list[bytes](), dict[str, memoryview]()
    copied, end, in_resources = 0, 0, False
    while (start := text.find(b'"0x', end)) >= 0:
        chunks = range(start + 1, len(text), _CHUNK)  # A mapping's own search is slow.
        quotes = ((at, text[at : at + _CHUNK].find(b'"')) for at in chunks)
        before, end = text[end:start], next((at + i for at, i in quotes if i >= 0), len(text))
        in_resources = in_resources or bool(_RESOURCES.search(before))
        is_weights = before.endswith(b": " if in_resources else _CONSTANT)
        is_long = end - start > _LONG_STRING and _LAST_ON_ITS_LINE.match(text, end)
        digits = start + len('"0x') + 8 * in_resources  # A blob starts with its alignment.
        if is_weights and is_long and (data := _decode(memoryview(text)[digits:end])):
            short = text[start : start + _KEPT] + b'...%d"' % len(decoded)
            pieces += text[copied:start], short
            decoded[short.decode("ascii", "replace")], copied = data, end + 1
            if isinstance(text, mmap.mmap) and hasattr(text, "madvise"):
                text.madvise(mmap.MADV_DONTNEED)
    source = Source.decode(b"".join([*pieces, text[copied:]]), name)
    source.decoded = decoded
    return source


def _decode(text: memoryview) -> memoryview | None:
    """The bytes that the digits spell, if they do. Vector passes over a chunk beat `unhexlify`."""
    import numpy as np

    if len(text) % 2:
        return None
    characters, data = np.frombuffer(text, np.uint8), aligned_buffer(len(text) // 2)
    for at in range(0, len(text), _CHUNK):
        chunk = characters[at : at + _CHUNK]
        digit, letter = chunk - ord("0"), (chunk | 0x20) - ord("a")
        if ((digit > 9) & (letter > 5)).any():
            return None
        pairs = np.minimum(digit, letter + 10).view("<u2")
        np.asarray(data)[at // 2 : (at + _CHUNK) // 2] = (pairs * 0x1001) >> 8
    return data.toreadonly()
