"""The same oracle under atheris, which keeps the mutants that reach new code.

`python -m fuzz.guided FOLDER -max_total_time=1200` takes libFuzzer's flags, and stops at a fault.
"""

import sys
from random import Random

import atheris

# Dialects and passes are imported on demand, so the hook stays on while the fuzzer runs.
with atheris.instrument_imports(include=["minimlir"], enable_loader_override=False):
    from .compiler import Compiler
    from .mutator import Mutator
    from .oracle import Case, check
    from .seeds import FOLDERS, files_in, seeds_of

    compiler = Compiler()
    mutator = Mutator([seed for path in files_in(FOLDERS) for seed in seeds_of(path)], Random())

    def case_of(data):
        return Case.of(data.decode(errors="replace"))

    def mutate(data, size, seed):
        mutator.random.seed(seed)
        choice, old = mutator.random.random(), case_of(data)
        if choice < 0.3:
            return atheris.Mutate(data, size)
        new = mutator.case() if choice < 0.6 else old._replace(text=mutator.mutate(old.text))
        return str(new).encode()[:size]

    arguments = [sys.argv[0], "-max_len=8000", "-len_control=0", *sys.argv[1:]]
    atheris.Setup(arguments, lambda data: check(case_of(data), compiler), custom_mutator=mutate)
    atheris.Fuzz()
