"""The optimiser's code for x86 CPUs with narrower vectors, run on this one."""

import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from conftest import OLDER_CPUS

import minimlir
from minimlir.jit.host import abilities_of, host

pytestmark = pytest.mark.skipif(not host().is_x86, reason="this machine cannot run x86 code")
TESTS = [
    "test_older_cpus.py::test_vectors_are_as_wide_as_the_cpus",
    "test_loop_nests.py::test_compiled_nest_equals_interpreted",
    "test_loop_nests.py::test_a_tiled_product_sums_in_order",
    "test_loop_nests.py::test_streamed_stores_fill_exactly_the_view[f32]",
    "test_lanes.py",
    "test_copies.py::test_random_layouts",
    "test_vector_math.py::test_result_is_independent_of_width_and_neighbours",
]


def test_vectors_are_as_wide_as_the_cpus(pytestconfig):
    add = minimlir.compile("""func.func @f(%x: memref<?xf32>, %y: memref<?xf32>) {
      linalg.add ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
      return
    }""").f
    made = add.inspect(*np.zeros((2, 100), np.float32))
    named = {"x86-64": 128, "x86-64-v3": 256}
    bits = named.get(pytestconfig.getoption("--cpu")) or abilities_of(host()).vector_bits
    assert f"vector<{bits // 32}xf32>" in made.mlir
    assert ("zmm" in made.assembly) == (bits == 512)
    assert ("vaddps" in made.assembly) == (bits > 128)


@pytest.mark.parametrize("cpu", OLDER_CPUS)
def test_results_are_right_on(cpu):
    """In another process, since each one looks at its CPU only once."""
    features = llvm.get_host_cpu_features()
    if lacking := [name for name in OLDER_CPUS[cpu] if not features[name]]:
        pytest.skip(f"this CPU lacks {lacking[0]}")
    command = [sys.executable, "-m", "pytest", "-q", f"--cpu={cpu}", "--seeds=4", *TESTS]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
