"""Races exported models against the runtime that exported them, and against IREE, on all cores.

Usage: python benchmarks/models.py [--exact] [MODEL ...]

It needs `pip install '.[interop]'`. Each model gets a fresh process and cache.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from networks import MODELS
from peers import Table, fastest_ms


def with_iree(text, arguments):
    from iree import compiler, runtime

    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    try:
        binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    except compiler.CompilerToolError:  # It fails on some models at that level.
        binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags[:1])
    context = runtime.SystemContext(config=(config := runtime.Config("local-task")))
    context.add_vm_module(module := runtime.VmModule.copy_buffer(context.instance, binary))
    resident = [runtime.asdevicearray(config.device, each) for each in arguments]
    return partial(context.modules[module.name]["main"], *resident)


def with_minimlir(text, arguments, fastmath):
    import minimlir  # The import counts towards the first result, as IREE's does.

    return partial(minimlir.compile(text, fastmath=fastmath).main, *arguments)


def race(name, rounds, fastmath):
    """Each one's best time in ms, and each compiler's seconds from text to the first result."""
    text, arguments, own = MODELS[name]()
    expected, runs, firsts = [*map(np.asarray, own())], {"own": own}, {}
    compilers = {"iree": with_iree, "minimlir": partial(with_minimlir, fastmath=fastmath)}
    for who, build in compilers.items():
        start = time.perf_counter()
        runs[who] = build(text, arguments)
        results = runs[who]()
        firsts[who] = time.perf_counter() - start
        results = results if isinstance(results, tuple | list) else [results]
        for found, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(found, wanted, 1e-4, 1e-4 * abs(wanted).max(), err_msg=who)
    return fastest_ms(runs, rounds, pause=0.05), firsts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--exact", action="store_true", help="without fastmath")
    parser.add_argument("--rounds", type=int, default=10)
    flags, table = parser.parse_args(), Table()
    for name in flags.models or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MINIMLIR_CACHE"] = folder
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                ms, firsts = child.submit(race, name, flags.rounds, not flags.exact).result()
        ours = ms.pop("minimlir")
        ratios = {f"vs {peer}": each / ours for peer, each in ms.items()}
        table.add(name, ours, ratios | {"first result": firsts["iree"] / firsts["minimlir"]})
    table.finish()


if __name__ == "__main__":
    main()
