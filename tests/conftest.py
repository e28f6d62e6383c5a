import os
import shutil
import sysconfig
from pathlib import Path

import pytest

# Tests run this environment's programs, and leave the user's own cache alone.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
os.environ["MINIMLIR_CACHE"] = str(Path(__file__).parents[1] / "build" / "cache")


@pytest.fixture(scope="session")
def upstream():
    """Finds a program of LLVM 22, as in `upstream("mlir-opt")`, or skips the test."""

    def find(name):
        path = shutil.which(f"{name}-22")
        if path is None:
            pytest.skip(f"{name}-22 is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def upstream_runner(upstream):
    """The command that runs a lowered `@main` from standard input in upstream's runner."""
    runner = Path(upstream("mlir-runner")).resolve()
    folder = runner.parents[1] / "lib"
    names = "runner", "c_runner", "float16"
    libraries = ",".join(str(min(folder.glob(f"libmlir_{name}_utils.*"))) for name in names)
    return [runner, "--entry-point-result=void", f"--shared-libs={libraries}"]
