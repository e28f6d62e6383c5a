"""Numbers for a program's unknowns: as a user gives them, and as a user would type them."""

from __future__ import annotations

import keyword
import operator
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from minimlir.ir import Error
from minimlir.ir.diagnostics import listed, suggestion

from .scalars import Scalars

Bindings = Mapping[str, int | Sequence[int]]
Command = Callable[[Mapping[str, int]], str]
"""Gives what to type to explain the program again, with these numbers bound as well."""


def numbers_of(bindings: Bindings) -> Iterator[tuple[str, int]]:
    """By the names that formulas use. A shape gives each of its memref's sizes."""
    for key, bound in bindings.items():
        name = "%" + key.removeprefix("%")
        if isinstance(bound, Sequence):
            yield from ((f"{name}.size{d}", operator.index(n)) for d, n in enumerate(bound))
        else:
            yield name, operator.index(bound)


def require_bindable(name: str, number: int, functions: Sequence[Scalars]) -> None:
    """Some function must have such an unknown, or a type that states that very number."""
    bindable = {unknown for function in functions for unknown in function.bindable}
    stated = [function.fixed[name] for function in functions if name in function.fixed]
    if name in bindable or number in stated:
        return
    if stated:
        raise Error(f"cannot bind {name} to {number}: its type says {min(stated)}")
    hint = suggestion(name, bindable) or f"; it has {listed(sorted(bindable)[:12]) or 'none'}"
    raise Error(f"cannot bind {name}: the program has no such unknown{hint}")


def _with_shapes(numbers: Mapping[str, int]) -> dict[str, int | tuple[int, ...]]:
    """The reverse of `numbers_of`."""
    found: dict[str, int | tuple[int, ...]] = {name[1:]: n for name, n in sorted(numbers.items())}
    for array in [name.removesuffix(".size0") for name in found if name.endswith(".size0")]:
        shape: list[int] = []
        while isinstance(size := found.pop(f"{array}.size{len(shape)}", None), int):
            shape.append(size)
        found[array] = tuple(shape)
    return dict(sorted(found.items()))


def _flags(numbers: Mapping[str, int]) -> Iterator[str]:
    for name, n in _with_shapes(numbers).items():
        yield f"{name}={n if isinstance(n, int) else 'x'.join(map(str, n)) + 'x' * (len(n) == 1)}"


def spell_values(numbers: Mapping[str, int]) -> str:
    return listed(f"%{flag.replace('=', ' = ').removesuffix('x')}" for flag in _flags(numbers))


def shell_command(words: Sequence[str], numbers: Mapping[str, int]) -> str:
    return shlex.join([*words, *(word for flag in _flags(numbers) for word in ("--bind", flag))])


def python_call(program: str, numbers: Mapping[str, int]) -> str:
    found = _with_shapes(numbers)
    odd = {k: n for k, n in found.items() if not k.isidentifier() or keyword.iskeyword(k)}
    keywords = [f"{k}={n}" for k, n in found.items() if k not in odd] + [f"**{odd}"] * bool(odd)
    return f"minimlir.explain({listed([program, *keywords])})"
