"""Code that is linked into a program itself, in this process or ahead of time."""

from __future__ import annotations

from importlib.resources import files

from .engine import Units

_BF16_HELPERS = ("__truncsfbf2", "__truncdfbf2")


def with_support(text: str, exports: list[str]) -> Units:
    if "bfloat" in text:
        helpers = (files(__package__) / "bf16.ll").read_text(encoding="utf-8")
        return Units([text, helpers], [*exports, *_BF16_HELPERS])
    return Units([text], exports)
