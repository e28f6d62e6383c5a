"""minimlir-compare: whether two programs do the same."""

from __future__ import annotations

from pathlib import Path

from .common import DIFFERS, CommandLine, program, read_module, write_output
from .instruments import NOTHING_COMPARED


@program
def main() -> int:
    line = CommandLine(
        "minimlir-compare",
        "Call each public function of two programs on the same arguments, and look for a "
        f"difference. The exit status is {DIFFERS} if one is found, and {NOTHING_COMPARED} if "
        "nothing could be compared.",
        inputs=("before", "after"),
    )
    line.add_argument("--seed", type=int, default=0, metavar="N", help="choose other arguments")
    line.add_argument("--calls", type=int, metavar="N", help="the most for a function (200)")
    line.add_argument("--save", metavar="FILE", help="write the first counterexample to a file")
    line.add_argument("--replay", metavar="FILE", help="make only the call that --save wrote")
    flags = line.read()
    before = read_module(flags.before, allow_unregistered=True)
    after = read_module(flags.after, allow_unregistered=True)

    # NumPy is slow to import.
    from minimlir.comparison.report import saved_counterexample
    from minimlir.comparison.saved import Saved
    from minimlir.comparison.search import CALLS, compare_modules

    calls = CALLS if flags.calls is None else flags.calls
    replay = Saved(Path(flags.replay).read_bytes(), flags.replay) if flags.replay else None
    comparison = compare_modules(before, after, flags.seed, calls, replay=replay)
    print(comparison, flush=True)
    if flags.save and (text := saved_counterexample(comparison)):
        write_output(flags.save, text)
    return DIFFERS if comparison.differs else 0 if comparison else NOTHING_COMPARED
