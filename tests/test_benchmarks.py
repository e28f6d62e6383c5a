"""Each benchmark runs to its end on a tiny workload. Its times are never judged here."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from minimlir.lowering.convert.approximate import coefficients

FOLDER = Path(__file__).parents[1] / "benchmarks"
# The command, what its report must show, and the package or upstream program that it needs.
RUNS = {
    "race.py axpy --rounds 1": ("geometric mean", "numba", "clang"),
    "schedules.py 21 --rounds 1": ("geometric mean", None, "clang"),
    "primitives.py histogram": ("histogram", "jax", None),
    "polybench.py lu --size 20": ("geometric mean", None, "clang"),
    "models.py mlp gelu --rounds 1": ("geometric mean", "iree.compiler", None),
    "deploy.py mobilenet_v2 --calls 3": ("Geometric means", "openvino", None),
    "checked.py axpy --rounds 1": ("geometric mean", "numba", "clang"),
    "latency.py axpy": ("median", "numba", None),
    "spellings.py sweep --rounds 1 --spellings i32+flat+tensors": ("worst", None, None),
    "scaling.py repeated --ops 12": ("repeated", None, None),
    "weights.py --layers 2 --width 16": ("MB at peak", None, None),
    "lifetime.py --modules 10 --calls 10": ("10 modules", "psutil", None),
    "frontend.py --runs 1 --ops 50": ("lower to llvm\n  minimlir-opt", None, None),
    "frontend.py --runs 1 --ops 20 --scaling": ("many_uses: 20 ops", None, None),
    "math_accuracy.py exp --types f32 --stride 100003": ("exp        f32  0.", None, None),
}


def output_of(command):
    script, *flags = command.split()
    return subprocess.check_output([sys.executable, FOLDER / script, *flags], text=True)


@pytest.mark.parametrize("command", RUNS)
def test_it_reports(command, upstream):
    shown, package, program = RUNS[command]
    if package:
        pytest.importorskip(package)
    if program:
        upstream("mlir-opt"), upstream(program)
    assert shown in output_of(command)


def test_the_coefficients_are_those_that_the_fit_gives():
    pytest.importorskip("mpmath")
    derived, stored = output_of("fit_polynomials.py"), Path(coefficients.__file__).read_text()
    assert ast.dump(ast.parse(derived)) == ast.dump(ast.parse(stored))


def test_no_script_is_left_out():
    scripts = {path.name for path in FOLDER.glob("*.py") if "__main__" in path.read_text()}
    assert scripts == {"fit_polynomials.py", *(command.split()[0] for command in RUNS)}
