"""minimlir-compare: whether two programs do the same."""

from __future__ import annotations

from .common import DIFFERS, CommandLine, program, read_module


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
    before = read_module(flags.before, allow_unregistered=True)
    after = read_module(flags.after, allow_unregistered=True)

    from minimlir.comparison.search import CALLS, compare_modules  # NumPy is slow to import.

    comparison = compare_modules(
        before, after, flags.seed, CALLS if flags.calls is None else flags.calls
    )
    print(comparison)
    return DIFFERS * comparison.differs
