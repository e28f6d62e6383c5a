"""What constructors take: how `help` shows it, and how a wrong argument is refused."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, Literal, NamedTuple, get_args, get_origin

REQUIRED: Any = object()


def refusal(subject: str, wanted: str, given: object, advice: str = "") -> Exception:
    """`subject` names the argument. The advice is for the commonest slips, unless it is given."""
    from .diagnostics import Invalid  # It imports the locations, which are attributes.

    short = reprlib.Repr()
    short.maxstring = short.maxother = 60
    if not advice and isinstance(given, str) and wanted.lower().endswith(("type", "types")):
        advice = f"Type.parse({given!r}) reads a type"
    elif not advice and isinstance(given, str) and wanted.lower().endswith("map"):
        advice = f"AffineMap.parse({given!r}) reads a map"
    return Invalid(f"{subject} must be {wanted}, not {short.repr(given)}{advice and '; ' + advice}")


def a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"


class Parameter(NamedTuple):
    name: str
    default: Any = REQUIRED
    kw_only: bool = False


class LazySignature:
    """As a class's `__signature__`: that of its `_parameters()`, made only when asked for."""

    def __get__(self, instance: object, cls: Any) -> Any:
        import inspect

        if instance is not None:
            return None
        shown, real = [], inspect.Parameter
        for name, default, kw_only in sorted(cls._parameters(), key=lambda each: each.kw_only):
            hints = (inspect.get_annotations(base).get(name) for base in cls.__mro__)
            shown.append(
                real(
                    name,
                    real.KEYWORD_ONLY if kw_only else real.POSITIONAL_OR_KEYWORD,
                    default=real.empty if default is REQUIRED else default,
                    annotation=next(filter(None, hints), real.empty),
                )
            )
        # Unlike a function's, a parameter with no default may follow one that has one.
        return inspect.Signature(shown, __validate_parameters__=False)


def misuse(cls: Any, fault: str) -> TypeError:
    """For a call of a constructor with too many arguments, too few, or an unknown keyword."""
    signature = cls.__signature__
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    parameters = type(signature)(bare, __validate_parameters__=False)
    return TypeError(f"{cls.__name__} {fault}; it is called as {cls.__name__}{parameters}")


class Hint(NamedTuple):
    """What an annotation allows."""

    description: str
    accepts: Callable[[Any], bool]


@cache
def hint_of(cls: type, name: str) -> Hint:
    base = next(base for base in cls.__mro__ if name in vars(base).get("__annotations__", ()))
    annotation = base.__annotations__[name]
    if isinstance(annotation, str):
        annotation = eval(annotation, vars(sys.modules[base.__module__]))
    return _hint(annotation)


@cache
def _hint(annotation: Any) -> Hint:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return Hint("anything", lambda value: True)
    if annotation is int:  # A bool is one to Python, but would print as a word.
        return Hint("an int", lambda value: type(value) is int)
    if origin is None:
        name = {"NoneType": "None", "Dynamic": "DYNAMIC"}.get(annotation.__name__)
        return Hint(name or a(annotation.__name__), annotation.__instancecheck__)
    if origin is Literal:
        return Hint(" or ".join(map(repr, parts)), parts.__contains__)
    if origin is Sequence:  # It may be too long to go through.
        return Hint(
            "a tuple", lambda value: isinstance(value, Sequence) and type(value) is not list
        )
    hints = [_hint(part) for part in dict.fromkeys(parts) if part is not ...]
    either = " or ".join(hint.description for hint in hints)
    accepts = reduce(_either, [hint.accepts for hint in hints])
    if origin not in (tuple, frozenset):  # A union.
        return Hint(either, accepts)
    description = f"a {origin.__name__} in which each item is {either}"
    return Hint(description, lambda value: isinstance(value, origin) and all(map(accepts, value)))


def _either(first: Callable[[Any], bool], second: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: first(value) or second(value)


def as_annotated(cls: type, name: str, given: Any) -> Any:
    """`given`, if it suits the field's annotation. Another kind of integer becomes an int."""
    description, accepts = hint_of(cls, name)
    if accepts(given) or accepts(given := _with_plain_ints(given)):
        return given
    is_list = isinstance(given, list) and accepts(_with_plain_ints(tuple(given)))
    advice = f"write ({', '.join(map(str, given))}{',' * (len(given) == 1)})" if is_list else ""
    raise refusal(f"{cls.__name__}'s '{name}'", description, given, advice)


def _with_plain_ints(given: Any) -> Any:
    from numbers import Integral

    if type(given) is tuple:
        return tuple(map(_with_plain_ints, given))
    return int(given) if isinstance(given, Integral) else given
