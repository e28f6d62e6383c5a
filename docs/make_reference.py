"""Writes reference.md from the declarations of the ops and the passes. With --check, it only
says whether that file is current."""

import inspect
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from minimlir.ir import Attribute, Op
from minimlir.ir.arguments import REQUIRED
from minimlir.ir.fields import Field
from minimlir.ir.registry import DIALECTS, all_ops
from minimlir.ir.upstream import unimplemented_options
from minimlir.lowering.pipelines import PASSES
from minimlir.syntax.directives import MixedList
from minimlir.syntax.pieces import AttrDict, Piece

REFERENCE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference of passes and ops

`python docs/make_reference.py` writes this file from the declarations.

Syntax is given as it is declared: see [Extending](extending.md#declaring-an-op). A part that
a format cannot express stands between ⟨ and ⟩, as an example. Each op's class is
in `minimlir.dialects.<dialect>`, and is shown with its constructor's parameters. Those are fields,
and so are the results and regions after the arrow. A `[]` marks a list of them. Result types that
cannot be inferred are given as `returns=`. `help` on a class shows each parameter's type.
"""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def option(key: str, *values: object) -> str:
    texts = (str(value).lower() if isinstance(value, bool) else str(value) for value in values)
    return f"`{key.replace('_', '-')}={'|'.join(texts)}`"


def passes() -> Iterator[str]:
    yield "\n## Passes\n"
    yield "The last column has MLIR's other options, with the only values that the pass takes.\n"
    yield "| Pass | Summary | Options and their defaults | Also taken |\n|---|---|---|---|"
    for name, entry in PASSES.items():
        options = (option(key, value) for key, value in entry.defaults().items())
        others = (option(key, *values) for key, values in unimplemented_options(name).items())
        yield row(f"`--{name}`", entry.summary, " ".join(options), " ".join(others))


def part_of_syntax(part: str | Piece) -> str:
    if isinstance(part, str):  # Without the marks that only add or remove a space.
        return re.sub(r"`([^`]*)`", lambda mark: mark[0] if mark[1].strip() else "", part)
    if isinstance(part, AttrDict):
        return "attr-dict" + "-with-keyword" * ("attributes" in part.grammar)
    if isinstance(part, MixedList):
        opener, closer = part.brackets
        return f"⟨{opener}{part.static.removeprefix('static_')}{closer}⟩"
    if not part.grammar:
        return ""
    if not (example := re.match(r"`([^`]+)`", inspect.getdoc(part) or "")):
        sys.exit(f"the docstring of {type(part)} must start with an `example` of its text")
    return f"⟨{example[1]}⟩"


def syntax(kind: type[Op]) -> str:
    if kind.prints_generic:
        return "as JAX prints it" if kind.syntax else ""
    if kind.syntax is None:
        return "generic form only"
    parts = [kind.syntax] if isinstance(kind.syntax, str) else kind.syntax
    words = " ".join(map(part_of_syntax, parts)).split()
    return f"`` {' '.join(words)} ``" if words else ""


def field_name(field: Field) -> str:
    name = field.name + "[]" * (field.count == "many")
    if field.default is REQUIRED:
        return name
    default = set(field.default) if isinstance(field.default, frozenset) else field.default
    return f"{name}={default if isinstance(default, Attribute) else repr(default)}"


def fields(kind: type[Op], dialect: str) -> str:
    declared, module = kind.declaration, import_module(DIALECTS[dialect])
    is_named = getattr(module, kind.__name__, None) is kind
    title = kind.__name__ if is_named else f'Op.named("{kind.name}")'
    keywords = [field_name(field) for field in declared.parameters.values() if field.kw_only]
    positional = [field_name(declared.fields[name]) for name in declared.positional]
    parameters = ", ".join(positional + ["*"] * bool(keywords) + keywords)
    others = ", ".join(map(field_name, declared.results + declared.regions))
    return f"`{title}({parameters})`" + (f" → `{others}`" if others else "")


def ops(dialect: str) -> Iterator[str]:
    if not any(name.startswith(f"{dialect}.") for name in all_ops()):
        return
    yield f"\n## {dialect}\n\n| Op | Summary | Class and fields | Syntax |\n|---|---|---|---|"
    for name, kind in sorted(all_ops().items()):
        if name.startswith(f"{dialect}."):
            if not kind.__doc__:
                sys.exit(f"{name} has no docstring")
            summary = " ".join(kind.__doc__.partition("\n\n")[0].split())
            yield row(f"`{name}`", summary, fields(kind, dialect), syntax(kind))


def main() -> None:
    lines = [INTRODUCTION.rstrip(), *passes(), *(line for name in DIALECTS for line in ops(name))]
    text = "\n".join(lines) + "\n"
    if "--check" not in sys.argv:
        REFERENCE.write_text(text, encoding="utf-8")
    elif REFERENCE.read_text(encoding="utf-8") != text:
        sys.exit("docs/reference.md is out of date: run python docs/make_reference.py")


if __name__ == "__main__":
    main()
