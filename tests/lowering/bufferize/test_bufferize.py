"""Random programs on tensors do the same on buffers, whatever the options."""

import random

import numpy as np
import pytest
from tensor_programs import Program

import minimlir
from minimlir.comparison import compare_modules
from minimlir.interpreter import Machine
from minimlir.interpreter.memory import MemRef, allocate
from minimlir.interpreter.tensor import buffer_of
from minimlir.interpreter.values import tabulate
from minimlir.ir.types import TensorType

BOUNDARIES = "bufferize-function-boundaries"
OPTIONS = [
    BOUNDARIES,
    f"{BOUNDARIES} by-value",
    f"{BOUNDARIES} function-boundary-type-conversion=identity-layout-map",
    "",
    f"{BOUNDARIES} copy-before-write",
]


def run(module, seed):
    """The checksum and the results, and then the values of the arguments and the results."""
    rng, machine = random.Random(seed), Machine(module)
    log = allocate(minimlir.ir.I32, (), "heap")
    log.store((), rng.getrandbits(30))
    arguments = []
    for type in machine.symbols["main"].function_type.inputs[2:]:
        array = tabulate(type.shape, lambda _: rng.randrange(1000))
        arguments.append(array if isinstance(type, TensorType) else buffer_of(array, type, machine))
    results = machine.call("main", [log, 0, *arguments])
    return [log.load(()), *map(elements, results)], arguments, results


def elements(value):
    return (tabulate(value.sizes, value.load) if isinstance(value, MemRef) else value).tolist()


def check(seed, length, options=OPTIONS):
    before = minimlir.parse(Program(random.Random(seed), length).text)
    wanted = [run(before, call) for call in range(2)]
    for option in options:
        after = before.clone()
        minimlir.run_passes(after, f"one-shot-bufferize{{{option}}}")
        assert not option or "tensor" not in str(after)
        for call, (outcome, originals, _) in enumerate(wanted):
            found, arguments, results = run(after, call)
            assert found == outcome, option
            if "by-value" in option:
                assert [*map(elements, arguments)] == [*map(elements, originals)]
                buffers = [each.buffer for each in (*arguments, *results)]
                assert len({*buffers}) == len(buffers)
                assert all(each.kind == "heap" for each in buffers)


@pytest.mark.parametrize("seed", range(20))
def test_bufferization_keeps_results(seed):
    check(seed, length=6, options=[BOUNDARIES, OPTIONS[1 + seed % 4]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{"opt_level": 3}, {"checked": True}], ids=["fast", "checked"])
def test_compiled_programs_match_the_interpreter(seed, options, capfd):
    module = minimlir.parse(Program(random.Random(seed), length=5).text)
    wanted, arguments, _ = run(module, seed)
    arrays = [each.astype(np.int32) for each in arguments]
    log = np.array(random.Random(seed).getrandbits(30), np.int32)
    results = minimlir.compile(module, **options).main(log, 0, *arrays)
    results = results if isinstance(results, tuple) else [results]
    assert [each.tolist() for each in (log, *results)] == wanted
    assert [*map(elements, arrays)] == [*map(elements, arguments)]
    assert not capfd.readouterr().err  # Checked mode warns of leaks there.


@pytest.mark.parametrize("seed", range(3))
def test_arguments_may_have_any_layout(seed):
    before = minimlir.parse(Program(random.Random(seed), length=6).text)
    after = before.clone()
    layouts = "function-boundary-type-conversion=fully-dynamic-layout-map"  # Shapes stay as stated.
    minimlir.run_passes(after, f"one-shot-bufferize{{{BOUNDARIES} {layouts}}}")
    assert compare_modules(before, after, calls=5)
