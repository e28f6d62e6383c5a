"""minimlir-compare: whether two programs do the same."""

from __future__ import annotations

from minimlir.ir import Op, verify
from minimlir.syntax.parser import parse_source

from .common import DIFFERS, CommandLine, program, read_source


def _read(path: str) -> Op:
    module = parse_source(read_source(path), allow_unregistered=True)
    verify(module)
    return module


@program
def main() -> int:
    line = CommandLine(
        "minimlir-compare",
        "Call each public function of two programs on the same arguments, and look for a "
        f"difference. The exit status is {DIFFERS} if one is found.",
        inputs=("before", "after"),
    )
    line.add_argument("--seed", type=int, default=0, metavar="N", help="choose other arguments")
    line.add_argument("--calls", type=int, metavar="N", help="the most for a function (200)")
    flags = line.read()
    before, after = _read(flags.before), _read(flags.after)

    from minimlir.comparison.search import CALLS, compare_modules  # NumPy is slow to import.

    comparison = compare_modules(
        before, after, flags.seed, CALLS if flags.calls is None else flags.calls
    )
    print(comparison)
    return DIFFERS * comparison.differs
