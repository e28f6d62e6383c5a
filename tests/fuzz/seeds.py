"""The inputs that mutation starts from: small ones, in both the custom and the generic form."""

import re
from pathlib import Path
from typing import NamedTuple

from minimlir.ir import LocatedError
from minimlir.lowering.pipelines import PASSES
from minimlir.syntax.printer import Style, print_op

from .oracle import read

ROOT = Path(__file__).parents[2]
FOLDERS = ROOT / "tests/lit", ROOT / "tests/programs", ROOT / "benchmarks/kernels"
_LONGEST = 6_000
_SYMBOL = re.compile(r"@[\w.$]+")


class Seed(NamedTuple):
    text: str
    passes: tuple[str, ...]
    """Those that its file was written for."""


def files_in(folders):
    return sorted(path for folder in folders for path in Path(folder).rglob("*.mlir"))


def seeds_of(path):
    text = path.read_text(errors="replace")
    passes = tuple(name for name in re.findall(r" --([\w-]+)", text) if name in PASSES)
    parts = [re.sub(r"(?m)^\s*//.*\n", "", part) for part in text.split("// -----")]
    forms = [form for part in parts for form in _forms(part)]
    return [Seed(form, passes) for form in dict.fromkeys(forms) if 0 < len(form) <= _LONGEST]


def _forms(text):
    yield text
    try:
        for part in _functions(print_op(read(text), Style(local_scope=True))):
            yield part
            yield print_op(read(part), Style(generic=True, local_scope=True))
    except LocatedError:
        return  # A test of a diagnostic has only the form that it was written in.


def _functions(module):
    """Each op at the top of a printed module, with the symbols that it needs."""
    ops = re.findall(r"(?m)^  [^\s}^].*\n(?:(?:   |  [}^]).*\n)*", module)
    named = {name[0]: op for op in ops if (name := _SYMBOL.search(op))}
    for op in ops:
        needed = [op]
        for user in needed:
            used = (named[name] for name in _SYMBOL.findall(user) if name in named)
            needed += [other for other in dict.fromkeys(used) if other not in needed]
        yield "".join(needed)
