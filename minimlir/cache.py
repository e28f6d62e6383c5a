"""The user's cache folder. Entries are disposable: one that is damaged or missing is made again.

What is in it gets run, so a folder or an entry that another user could have written is not used.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO

_DIGEST_SIZE = 20
_NO_LINK_OR_WAIT = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_SIZE).digest()


@cache
def _default_folder() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("minimlir")


def _require_private(status: os.stat_result) -> None:
    """Windows has no such owners and modes, and keeps a user's folders private by itself."""
    if hasattr(os, "geteuid"):
        is_shared = status.st_mode & 0o022 and not stat.S_ISLNK(status.st_mode)
        if status.st_uid != os.geteuid() or is_shared:
            raise PermissionError


def _folder(section: str, create: bool = False) -> Path:
    """Raises `OSError` unless it is private. The root may be the user's own symbolic link."""
    root = Path(os.environ.get("MINIMLIR_CACHE") or _default_folder())
    if create:
        for folder in (*reversed(root.parents), root):
            if not folder.exists():
                folder.mkdir(0o700, exist_ok=True)
    _require_private(root.lstat())
    _require_private(root.stat())
    if create:
        (root / section).mkdir(0o700, exist_ok=True)
    _require_private(status := (root / section).lstat())
    if not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError
    return root / section


def _open(path: str, flags: int, mode: int = 0o600) -> int:
    return os.open(path, flags | _NO_LINK_OR_WAIT, mode)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole. Readers see either."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with open(draft, "x+b", opener=partial(_open, mode=mode)) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def opened(section: str, key: bytes) -> Iterator[BinaryIO]:
    with open(_folder(section) / _digest(key).hex(), "rb", opener=_open) as file:
        # Of the open file, since whoever can write to a folder further up could swap the path.
        _require_private(os.fstat(file.fileno()))
        yield file


def created(section: str, key: bytes) -> AbstractContextManager[BinaryIO]:
    return replacing(_folder(section, create=True) / _digest(key).hex(), 0o600)


def load(section: str, key: bytes) -> bytes | None:
    with suppress(OSError), opened(section, key) as file:
        checksum, data = file.read(_DIGEST_SIZE), file.read()
        if checksum and checksum == _digest(key + data):
            return data
    return None


def store(section: str, key: bytes, data: bytes) -> None:
    with suppress(OSError), created(section, key) as file:
        file.write(_digest(key + data) + data)


def trim(section: str, size: int) -> None:
    """Cut a section of more than `size` bytes to half that. The least recently used go first."""
    with suppress(OSError):  # Another process may be trimming too.
        entries = [(path.stat(), path) for path in os.scandir(_folder(section))]
        total = sum(status.st_size for status, _ in entries)
        if total > size:
            for status, path in sorted(entries, key=lambda entry: entry[0].st_atime):
                if total > size // 2:
                    os.unlink(path)
                    total -= status.st_size
