"""The user's cache folder. Entries are disposable: one that is damaged or missing is made again."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

import platformdirs

_DIGEST_SIZE = 20


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_SIZE).digest()


@cache
def _default_folder() -> str:
    return platformdirs.user_cache_dir("minimlir")


def _path(section: str, key: bytes) -> Path:
    return Path(os.environ.get("MINIMLIR_CACHE") or _default_folder(), section, _digest(key).hex())


def load(section: str, key: bytes) -> bytes | None:
    with suppress(OSError):
        stored = _path(section, key).read_bytes()
        checksum, data = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if checksum == _digest(key + data):
            return data
    return None


def store(section: str, key: bytes, data: bytes) -> None:
    path = _path(section, key)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_bytes(_digest(key + data) + data)
        draft.replace(path)  # Atomic, so a concurrent reader sees a whole entry or none.
    except OSError:
        with suppress(OSError):
            draft.unlink()


def trim(section: str, size: int) -> None:
    """Cut a section of more than `size` bytes to half that. The least recently used go first."""
    with suppress(OSError):  # Another process may be trimming too.
        entries = [(path.stat(), path) for path in os.scandir(_path(section, b"").parent)]
        total = sum(status.st_size for status, _ in entries)
        if total > size:
            for status, path in sorted(entries, key=lambda entry: entry[0].st_atime):
                if total > size // 2:
                    os.unlink(path)
                    total -= status.st_size
