"""A plug-in's tensor ops bufferize by what they declare. It stays loaded, so each has a process."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/tensor_plugin"


@pytest.mark.parametrize(
    "check",
    [
        "in_place",
        "random_programs",
        "a_false_claim_is_found",
        "a_pickle_needs_no_plugin",
        "faulty_declarations",
    ],
)
def test_plugin_ops(check):
    subprocess.run([sys.executable, Path(__file__).with_name("plugin_ops.py"), check], check=True)


def test_the_example():
    command = ["minimlir-run", "--load", f"{EXAMPLE}.py", f"{EXAMPLE}.mlir"]
    assert float(subprocess.check_output(command)) == 20
