"""The `{-# ... #-}` section of a file, which holds the bytes of each `dense_resource`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from minimlir.ir import Attribute, Invalid
from minimlir.ir.dense import Blob, ResourceAttr
from minimlir.ir.strings import bare_or_quoted

from .elements import BadHex, hex_bytes
from .grammar import Grammar
from .reader import Use
from .scanner import Scanner

GRAMMAR = Grammar("""
    start: "{-#" _list{section}? "#-}"
    section: WORD ":" "{" _list{group}? "}"
    group: (WORD | STRING) ":" "{" _list{entry}? "}"
    entry: (WORD | STRING) ":" DATA
""")
_ALIGNMENT_BYTES = 4
_DATA_START = len('"0x') + 2 * _ALIGNMENT_BYTES


def build(scanner: Scanner, sections: list[Any]) -> dict[str, Blob]:
    """The builtin dialect's blobs by key. Resources for other programs are dropped."""
    blobs: dict[str, Blob] = {}
    for section, *groups in sections:
        if section not in ("dialect_resources", "external_resources"):
            raise Invalid(f"expected dialect_resources or external_resources, but found {section}")
        for dialect, *entries in groups if section == "dialect_resources" else ():
            if dialect != "builtin":
                raise Invalid(f"only the builtin dialect has resources, not '{dialect}'")
            blobs |= {key: _blob(key, token, scanner) for key, token in entries}
    return blobs


def _blob(key: str, token: Use, scanner: Scanner) -> Blob:
    (text, start), subject = token, f"the resource '{key}'"
    try:
        data = scanner.source.decoded.get(text) or hex_bytes(text, subject, _ALIGNMENT_BYTES)
        head = hex_bytes(text[:_DATA_START].removesuffix('"') + '"', subject)
    except BadHex as fault:
        raise scanner.error(str(fault), start + fault.offset) from None
    alignment = int.from_bytes(head, "little")
    if len(head) < _ALIGNMENT_BYTES or alignment.bit_count() > 1:
        message = f"{subject} must start with four bytes that give a power of two to align to"
        raise scanner.error(message, start)
    return Blob(alignment, data)


def _spell(blob: Blob) -> str:
    head = blob.alignment.to_bytes(_ALIGNMENT_BYTES, "little")
    return f'"0x{head.hex().upper()}{blob.data.hex().upper()}"'


def spell(blobs: Mapping[str, Blob], printed: Iterable[Attribute], longest: float) -> str:
    """The section for the blobs that the printed attributes refer to."""
    keys = dict.fromkeys(each.key for each in printed if isinstance(each, ResourceAttr))
    kept = (k for k in keys if k in blobs and _DATA_START + 2 * len(blobs[k].data) < longest)
    entries = ",\n".join(f"      {bare_or_quoted(k)}: {_spell(blobs[k])}" for k in kept)
    return entries and (
        f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{entries}\n    }}\n  }}\n#-}}\n"
    )
