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
_EXCLUSIVE = (
    "alwaysinline noinline",
    "alwaysinline optnone",
    "minsize optnone",
    "optsize optnone",
    "byref byval nest sret",
    "byref byval inreg nest",
    "readnone readonly writeonly",
    "returned sret",
    "signext zeroext",
)
_MEMORY = {
    "other": "",
    "argMem": "argmem: ",
    "inaccessibleMem": "inaccessiblemem: ",
    "errnoMem": "errnomem: ",
}


def _compatible(words: list[str]) -> list[str]:
    for group in _EXCLUSIVE if words[1:] else ():
        if (found := [word for word in group.split() if word in words])[1:]:
            raise Invalid(f"has both '{found[0]}' and '{found[1]}', which exclude each other")
    return words


def known_attributes(dictionary: DictAttr) -> dict[str, Attribute]:
    """Those of a parameter that mean something to LLVM, by its names for them."""
    return {
        key.removeprefix("llvm."): value for key, value in dictionary.entries if key in PARAMETERS
    }


def parameter_attributes(dictionaries: Sequence[DictAttr] | None, index: int) -> str:
    """Each with a space before it."""
    if not dictionaries:
        return ""
    known, text = known_attributes(dictionaries[index]), ""
    for word in _compatible([*known]):
        text += f" {word}"
        if isinstance(value := known[word], IntegerAttr):
            text += f" {value.value}" if word == "align" else f"({value.value})"
        elif isinstance(value, Type):
            text += f"({spell_type(value)})"
    return text


def switches(op: Op) -> list[str]:
    """The attributes that a function and a call can both have."""
    return _compatible([word for name, word in _SWITCHES.items() if op.props.get(name)])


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
    if "optnone" in words and "noinline" not in words:
        raise Invalid("is 'optnone', so it must be 'noinline' too")
    return _compatible(words)
