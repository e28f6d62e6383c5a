"""LLVM's attributes of parameters, functions and calls."""

from __future__ import annotations

import re
from collections.abc import Sequence

from minimlir.dialects import llvm
from minimlir.dialects.llvm.parameters import PARAMETERS
from minimlir.ir import Attribute, IntegerAttr, Invalid, Op, StringAttr, Type
from minimlir.ir.attributes import ArrayAttr, DictAttr
from minimlir.ir.strings import quote

from .values import spell_type

_SWITCHES = {
    "no_inline": "noinline",
    "always_inline": "alwaysinline",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
}
_KEYWORDS = (
    "alwaysinline cold convergent hot inlinehint minsize mustprogress nobuiltin nocallback "
    "noduplicate nofree noimplicitfloat noinline nomerge nonlazybind norecurse noredzone noreturn "
    "nosync nounwind null_pointer_is_valid optnone optsize readnone readonly returns_twice "
    "speculatable ssp sspreq sspstrong strictfp uwtable willreturn writeonly"
)
_MEMORY = {"other": "", "argMem": "argmem: ", "inaccessibleMem": "inaccessiblemem: "}


def parameter_attributes(dictionaries: Sequence[DictAttr] | None, index: int) -> str:
    """Each with a space before it."""
    text = ""
    for key, value in dictionaries[index].entries if dictionaries else ():
        if key not in PARAMETERS:
            continue
        text += f" {key.removeprefix('llvm.')}"
        if isinstance(value, IntegerAttr):
            text += f" {value.value}" if key == "llvm.align" else f"({value.value})"
        elif isinstance(value, Type):
            text += f"({spell_type(value)})"
    return text


def switches(op: Op) -> list[str]:
    """The attributes that a function and a call can both have."""
    return [word for name, word in _SWITCHES.items() if op.props.get(name)]


def _passed_through(item: Attribute) -> str:
    match item:
        case StringAttr(value=word):
            return word if word in _KEYWORDS.split() else quote(word)
        case ArrayAttr(items=(StringAttr(value=key), StringAttr(value=value))):
            return f"{quote(key)}={quote(value)}"
    raise Invalid(f"can pass through a string or a pair of strings, but not {item}")


def function_attributes(function: llvm.Func) -> list[str]:
    words = switches(function)
    if function.memory_effects:
        found = dict(re.findall(r"(\w+) = (none|read|write)\b", str(function.memory_effects)))
        effects = (place + found.get(key, "readwrite") for key, place in _MEMORY.items())
        words.append(f"memory({', '.join(effects)})")
    if function.target_cpu:
        words.append(f'"target-cpu"={quote(function.target_cpu)}')
    if isinstance(function.passthrough, ArrayAttr):
        words += map(_passed_through, function.passthrough.items)
    elif function.passthrough:
        raise Invalid(f"needs a list as its passthrough, not {function.passthrough}")
    return words
