"""Checks what a plug-in declares as it is declared, and not when it is first used."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lark.exceptions import LarkError

from minimlir.ir import Error, Op
from minimlir.ir.constraints import Constraint, Derived
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.kinds import PRESENCE

from . import pieces
from .formats import Format

_Omissions = Callable[[type[Op], str], Iterator[str]]


def vet_op(kind: type[Op]) -> None:
    declared = kind.declaration
    for name in declared.fields.keys() & {*dir(Op), "name", "traits", "declaration"}:
        raise Error(f"'{kind.name}' cannot have a field named '{name}', which every op has")
    typed = {field.name: field for field in (*declared.operands, *declared.results)}
    for field in typed.values():
        if isinstance(field.rule, Derived) and (source := field.rule.source) not in typed:
            fault = f"takes its type from '{source}', which is no operand or result"
            raise Error(f"{field.subject} {fault}{suggestion(source, typed)}")
    if kind.syntax is not None:
        _vet_syntax(kind, _omissions)


def vet_parameters(kind: type[Op]) -> None:
    """For a type or an attribute, described as an op that has only properties."""
    _vet_syntax(kind, _parameter_omissions)


def _vet_syntax(kind: type[Op], omissions: _Omissions) -> None:
    for fault in _faults(kind, omissions):
        raise Error(f"the syntax of '{kind.name}' {fault}")


def _faults(kind: type[Op], omissions: _Omissions) -> Iterator[str]:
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
        yield from omissions(kind, directives)
    for field in kind.declaration.props.values():
        name = field.name
        if field.kind is PRESENCE and re.search(rf"\${name}\b(?!\s*\^)", directives):
            yield f"must give its flag a keyword, as in (`{name}` ${name}^)?"


def _parameter_omissions(kind: type[Op], directives: str) -> Iterator[str]:
    for name, field in kind.declaration.fields.items():
        if name not in re.findall(r"\$(\w+)", directives):
            yield f"leaves out ${name}"
        if field.default is None and not re.search(rf"\${name}\s*\^", directives):
            yield f"must put ${name}, which may be None, in a group such as (`,` ${name}^)?"
    if re.search(r"attr-dict|functional-type", directives):
        yield "has a part that only an op can have"
    if not re.fullmatch(r"\s*(|`<`.*`>`|\(\s*`<`.*`>`\s*\)\?)\s*", kind.syntax, re.DOTALL):
        yield "must start with `<` and end with `>`"


def _omissions(kind: type[Op], directives: str) -> Iterator[str]:
    declared, typed, spelled = kind.declaration, set[str](), set[str]()
    for piece in Format(kind, kind.syntax).pieces:
        match piece:
            case pieces.Signature():
                typed |= {field.name for field in (*piece.inputs, *piece.outputs)}
            case pieces.Flattened():
                (typed if piece.is_of_types else spelled).update(x.name for x in piece.fields)
            case pieces.Types():
                typed.add(piece.field.name)
            case pieces.Operands() | pieces.Regions() | pieces.Successors():
                spelled.add(piece.field.name)
    for field in *declared.operands, *declared.regions, *declared.successors:
        if field.name not in spelled:
            yield f"leaves out ${field.name}"
    inferred = kind.infer is not Op.infer
    for value in *declared.operands, *(() if inferred else declared.results):
        if isinstance(value.rule, Constraint) and value.name not in typed:
            yield f"leaves out type(${value.name}), which follows from nothing else"
    if "attr-dict" not in directives:
        yield "leaves out attr-dict, so attributes would be lost"
