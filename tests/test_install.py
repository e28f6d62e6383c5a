"""`pip install .` gives a package that needs nothing from the checkout."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest
from test_docs import BLOCK, run_page

import minimlir
from minimlir import extend
from minimlir.ir.registry import DIALECTS

ROOT = Path(__file__).parents[1]
PACKAGES = "minimlir", "dialects", "lowering", "tools"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site"))


def install(source, site, has_symlinks=True):
    """Gives the folder that holds the package. The copy that it was built from is gone."""
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in () if has_symlinks else PACKAGES[1:]:  # As git writes them on Windows.
        (source / "minimlir" / name).unlink()
        (source / "minimlir" / name).write_text(f"../{name}")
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


def test_a_checkout_needs_no_symlinks(site, tmp_path):
    other = install(tmp_path / "source", tmp_path / "site", has_symlinks=False)
    assert files_in(other / "minimlir") == files_in(site / "minimlir")


def test_the_version_is_the_changelogs():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[1] == version


def test_the_heart_loads_no_wing(tmp_path):
    wings = "comparison editor explainer frontends interpreter reducer dialects.stablehlo"
    wings += " dialects.tm_tensor dialects.transform lowering.frontends"
    check = f"""
import sys
assert "minimlir.lowering.to_llvm" in sys.modules
loaded = [wing for wing in {wings.split()} if f"minimlir.{{wing}}" in sys.modules]
assert not loaded, loaded
"""
    with patch.dict(os.environ, MINIMLIR_CACHE=str(tmp_path / "cache")):
        run_page(ROOT / "README.md", tmp_path, ending=check)


def test_it_runs_the_example(site):
    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=site / "bin", env=environment, text=True)

    assert str(site) in run(sys.executable, "-c", "import minimlir.lowering as m; print(m)")
    printed = run(site / "bin/minimlir-run", ROOT / "examples/hello.mlir")
    assert printed.endswith("[[9,   11], \n [5,   7], \n [1,   3]]\n")


@pytest.mark.parametrize(
    "name", ["../README.md", "tutorial.md", "array-language.md", "extending.md"]
)
def test_it_runs_the_tutorials(site, name, tmp_path):
    page = ROOT / "docs" / name
    code = "".join(code for kind, code in BLOCK.findall(page.read_text()) if kind == "python")
    assert private_names(code) == []
    # The checkout may be installed too, so see where every module came from.
    from_the_wheel = f"""
import sys
files = [module.__file__ for name, module in sys.modules.items() if name.startswith("minimlir")]
assert files and all(file.startswith({str(site)!r}) for file in files), files
"""
    run_page(page, tmp_path, site, from_the_wheel)


def private_names(code):
    """What the code imports from minimlir, or takes from such a module, that is not public."""
    nodes, modules, used = [*ast.walk(ast.parse(code))], {}, []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            modules |= {each.asname or each.name: prefix + each.name for each in node.names}
            used += [prefix + each.name for each in node.names]
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            used.append(f"{modules[node.value.id]}.{node.attr}")
    return [name for name in used if name.startswith("minimlir") and not is_public(name)]


def is_public(name):
    match name.split(".")[1:]:
        case [] | ["extend"]:
            return True
        case [member]:
            return member in minimlir.__all__
        case ["extend", member, *_]:
            return member in extend.__all__
        case ["dialects", dialect]:
            return dialect in DIALECTS
        case ["dialects", dialect, member, *_]:
            found = getattr(import_module(DIALECTS[dialect]), member)
            is_op = isinstance(found, type) and issubclass(found, extend.Op)
            return is_op or f"`{dialect}.{member}(" in (ROOT / "docs/extending.md").read_text()
    return False


def test_a_private_name_is_noticed():
    code = "from minimlir.ir import Op\nfrom minimlir import extend as e\ne.is_built_in, e.Op"
    assert private_names(code) == ["minimlir.ir.Op", "minimlir.extend.is_built_in"]
    code = "from minimlir.dialects import func\nfunc.Func, func.build_func, func.types_of"
    assert private_names(code) == ["minimlir.dialects.func.types_of"]
