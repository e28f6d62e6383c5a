"""The `{-# ... #-}` section of a file, which holds the bytes of each `dense_resource`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from minimlir.ir import Attribute, Invalid
from minimlir.ir.dense import ResourceAttr
from minimlir.ir.strings import bare_or_quoted

from .grammar import Grammar

GRAMMAR = Grammar("""
    start: "{-#" _list{section}? "#-}"
    section: WORD ":" "{" _list{group}? "}"
    group: (WORD | STRING) ":" "{" _list{entry}? "}"
    entry: (WORD | STRING) ":" (WORD | STRING)
""")
_BLOB = re.compile(r"0x(?:[0-9A-Fa-f]{2}){4,}+")


def build(sections: list[Any]) -> dict[str, str]:
    """The builtin dialect's blobs by key. Resources for other programs are dropped."""
    blobs = {}
    for section, *groups in sections:
        if section not in ("dialect_resources", "external_resources"):
            raise Invalid(f"expected dialect_resources or external_resources, but found {section}")
        for dialect, *entries in groups if section == "dialect_resources" else ():
            if dialect != "builtin":
                raise Invalid(f"only the builtin dialect has resources, not '{dialect}'")
            for key, text in entries:
                alignment = _BLOB.fullmatch(text) and int.from_bytes(bytes.fromhex(text[2:10]))
                if alignment is None or alignment.bit_count() > 1:
                    raise Invalid(
                        f"the resource '{key}' must be hexadecimal bytes after \"0x\", "
                        "of which the first four give a power of two to align to"
                    )
                blobs[key] = f"0x{text[2:].upper()}"
    return blobs


def spell(blobs: Mapping[str, str], printed: Iterable[Attribute]) -> str:
    """The section for the blobs that the printed attributes refer to."""
    keys = dict.fromkeys(each.key for each in printed if isinstance(each, ResourceAttr))
    entries = ",\n".join(f'      {bare_or_quoted(k)}: "{blobs[k]}"' for k in keys if k in blobs)
    return entries and (
        f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{entries}\n    }}\n  }}\n#-}}\n"
    )
