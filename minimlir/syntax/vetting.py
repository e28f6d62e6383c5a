"""Checks the `syntax` of a plug-in's op as it is declared, and not when it is first used."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lark.exceptions import LarkError

from minimlir.ir import Error, Op
from minimlir.ir.constraints import Constraint

from .formats import Format


def vet_syntax(kind: type[Op]) -> None:
    if kind.syntax is not None:
        for fault in _faults(kind):
            raise Error(f"the syntax of '{kind.name}' {fault}")


def _faults(kind: type[Op]) -> Iterator[str]:
    parts = [kind.syntax] if isinstance(kind.syntax, str) else kind.syntax
    texts = [part for part in parts if isinstance(part, str)]
    directives = re.sub(r"`[^`]*`", " ", " ".join(texts))
    if "`" in directives:
        yield "has a ` that is not closed"
    if directives.count("(") != directives.count(")"):
        yield "has parentheses that do not pair up; a literal one is written `(`"
    try:
        Format(kind, kind.syntax).grammar.parser  # noqa: B018  # The property builds the tables.
    except TypeError as fault:
        yield f"is wrong: {str(fault).replace(f' in the syntax of {kind.name}', '')}"
    except IndexError:
        yield "has an optional group that does not end in ')?'"
    except LarkError as fault:
        reason = str(fault).partition("\n")[0]
        is_ambiguous = "collision" in reason or "twice" in reason
        yield "can be read in two ways" if is_ambiguous else f"has a bad grammar: {reason}"
    if len(texts) == len(parts):  # A piece may spell anything.
        yield from _omissions(kind, directives)


def _omissions(kind: type[Op], directives: str) -> Iterator[str]:
    declared = kind.declaration
    typed = re.findall(r"type\(\$(\w+)\)", directives)
    spelled = re.findall(r"(?<!type\()\$(\w+)", directives)
    for field in *declared.operands, *declared.regions, *declared.successors:
        if field.name not in spelled:
            yield f"leaves out ${field.name}"
    inferred = kind.infer is not Op.infer
    for value in *declared.operands, *(() if inferred else declared.results):
        is_given = value.name in typed or "functional-type" in directives
        if isinstance(value.rule, Constraint) and not is_given:
            yield f"leaves out type(${value.name}), which follows from nothing else"
    if "attr-dict" not in directives:
        yield "leaves out attr-dict, so attributes would be lost"
