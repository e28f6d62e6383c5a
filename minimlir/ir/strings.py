"""MLIR's string literals. They hold bytes; those that are not UTF-8 become lone surrogates."""

import re

_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_ESCAPE = re.compile(rb'\\([0-9A-Fa-f]{2}|["\\nt])')
_NAMED_ESCAPES = {b'"': b'"', b"\\": b"\\", b"n": b"\n", b"t": b"\t"}


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def quote(text: str) -> str:
    """The literal for `text`. LLVM IR reads the same escapes."""

    def escape(match: re.Match[bytes]) -> bytes:
        return b"\\\\" if match[0] == b"\\" else b"\\%02X" % match[0][0]

    return f'"{_NEEDS_ESCAPE.sub(escape, to_bytes(text)).decode()}"'


def unquote(literal: str) -> str:
    def unescape(match: re.Match[bytes]) -> bytes:
        return _NAMED_ESCAPES.get(match[1]) or bytes([int(match[1], 16)])

    return _ESCAPE.sub(unescape, to_bytes(literal[1:-1])).decode("utf-8", "surrogateescape")


def bare_or_quoted(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)
