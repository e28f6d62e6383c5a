"""Mutate the project's inputs for a while, and keep a reduced example of each kind of fault.

Some cases are random loop nests, in the spellings of front ends, and some are random scripts.
"""

import re
import resource
import sys
import time
import traceback
from argparse import ArgumentParser
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from .compiler import Compiler
from .mutator import Mutator
from .oracle import Case, check, kind_of, reduced
from .scripts import EditedCase, edited_schedule, random_script
from .seeds import FOLDERS, ROOT, files_in, seeds_of
from .spellings import Spelt, SpeltCase

MEMORY = 4 << 30


def main():
    line = ArgumentParser("python -m fuzz", description=__doc__)
    line.add_argument("folders", nargs="*", default=FOLDERS, help="where the seeds are")
    line.add_argument("--minutes", type=float, default=20)
    line.add_argument("--seed", type=int, default=0)
    line.add_argument("--faults", type=Path, default=ROOT / "build/faults", help="where to write")
    line.add_argument("--spelt", type=float, default=0.01, help="the share of random loop nests")
    line.add_argument("--scripted", type=float, default=0.02, help="the share of random scripts")
    line.add_argument("--replay", nargs="+", type=Path, help="check these saved cases instead")
    flags = line.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    if flags.replay:
        return hunt([Case.of(path.read_text()) for path in flags.replay], flags.faults)
    seeds = [seed for path in files_in(flags.folders) for seed in seeds_of(path)]
    mutator = Mutator(seeds, Random(flags.seed))
    cases = mutants(mutator, flags.minutes, flags.spelt, flags.scripted)
    return hunt(cases, flags.faults, mutator.keep)


def mutants(mutator, minutes, spelt, scripted):
    end = time.monotonic() + minutes * 60
    while time.monotonic() < end:
        choice, seed = mutator.random.random(), mutator.random.getrandbits(32)
        if choice < spelt:
            yield Spelt(seed).case()
        elif choice < spelt + scripted:
            yield (edited_schedule if seed % 2 else random_script)(seed)
        else:
            yield mutator.case()


def hunt(cases, folder, keep=lambda case: None):
    folder.mkdir(parents=True, exist_ok=True)
    outcomes, seen = Counter(), set()
    with closing(Compiler()) as compiler:
        for case in cases:
            try:
                outcomes[outcome := check(case, compiler)] += 1
                if isinstance(case, SpeltCase | EditedCase):
                    case.check_with_small_extents()
                elif outcome in ("compiled", "executed"):
                    keep(case)
            except Exception as error:
                outcomes["faults"] += 1
                kind = kind_of(error)
                path = folder / (re.sub(r"\W+", "-", kind)[:100] + ".mlir")
                if kind not in seen:
                    seen.add(kind)
                    print(f"{time.strftime('%X')} case {outcomes.total()}: {kind}", flush=True)
                    path.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")
                    path.write_text(str(reduced(case, kind, compiler)))
    print(dict(outcomes))
    return int(bool(seen))


sys.exit(main())
