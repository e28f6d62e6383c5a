"""`pip install .` gives a package that needs nothing from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = "minimlir", "dialects", "lowering", "tools"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder that the wheel is installed into. The copy that it was built from is gone."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    pip = sys.executable, "-m", "pip", "install", "--quiet", *offline
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)
    return site


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


def test_it_holds_every_file_under_one_name(site):
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "minimlir"}
    wanted = files_in(ROOT / "minimlir")
    wanted |= {name / path for name in PACKAGES[1:] for path in files_in(ROOT / name)}
    assert files_in(site / "minimlir") == wanted


def test_it_runs_the_example(site):
    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=site / "bin", env=environment, text=True)

    assert str(site) in run(sys.executable, "-c", "import minimlir.lowering as m; print(m)")
    printed = run(site / "bin/minimlir-run", ROOT / "examples/hello.mlir")
    assert printed.endswith("[[9,   11], \n [5,   7], \n [1,   3]]\n")
