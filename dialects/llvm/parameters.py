"""The attributes of arguments and results that mean something to LLVM, such as `llvm.noalias`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from minimlir.ir import Attribute, IntegerAttr, Invalid, Type
from minimlir.ir.attributes import UNIT, DictAttr
from minimlir.ir.constraints import Constraint

from .properties import is_alignment
from .types import INTEGER, POINTER, VALUE


class Parameter(NamedTuple):
    applies_to: Constraint
    takes: str = "no value"


_ROWS = {
    "noalias nonnull readonly readnone writeonly nofree nocapture nest": Parameter(POINTER),
    "signext zeroext": Parameter(INTEGER),
    "noundef inreg returned": Parameter(VALUE),
    "align": Parameter(POINTER, "a power of two"),
    "dereferenceable dereferenceable_or_null": Parameter(POINTER, "a positive integer"),
    "byval byref sret": Parameter(POINTER, "an LLVM type"),
}
PARAMETERS = {f"llvm.{name}": row for names, row in _ROWS.items() for name in names.split()}


def _is(value: Attribute, wanted: str) -> bool:
    number = value.value if isinstance(value, IntegerAttr) else 0
    return {
        "no value": value is UNIT,
        "a power of two": number > 0 and is_alignment(number),
        "a positive integer": 0 < number < 1 << 64,
        "an LLVM type": isinstance(value, Type) and VALUE.accepts(value),
    }[wanted]


def verify_parameters(dictionaries: Sequence[DictAttr] | None, types: Sequence[Type]) -> None:
    if dictionaries is None:
        return
    if len(dictionaries) != len(types):
        raise Invalid(f"has {len(dictionaries)} attribute dictionaries for {len(types)} values")
    for dictionary, type in zip(dictionaries, types, strict=True):
        for name, value in dictionary.entries:
            if (row := PARAMETERS.get(name)) is None:
                continue
            if not row.applies_to.accepts(type):
                raise Invalid(f"has '{name}' on {type}, but it needs {row.applies_to.description}")
            if not _is(value, row.takes):
                raise Invalid(f"attribute '{name}' takes {row.takes}, not {value}")
