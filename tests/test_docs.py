"""Runs the commands and snippets of the README and the manual.

A page's Python snippets share one session. A `text` block must appear in the output of the block
before it. The commands of `console` blocks set the project up or time it, so they run elsewhere.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN_ELSEWHERE = re.compile(
    r"""make\ (run|test|lint)      # by .ci/run
      | pip\ install\ '?\.\S*      # by test_install.py
      | python\ benchmarks/\w+\.py # by test_benchmarks.py""",
    re.VERBOSE,
)
MARK = "-- end of a snippet --\n"


def run(command, folder, site):
    tools = site / "bin" if site else Path(sys.executable).parent
    env = os.environ | {"PATH": os.pathsep.join([str(tools), os.environ["PATH"]])}
    env |= {"PYTHONPATH": str(site)} if site else {}
    done = subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, tmp_path):
    run_page(page, tmp_path)


def run_page(page, tmp_path, site=None, ending=""):
    """`site` is a folder that the wheel is installed into. `ending` follows the Python snippets."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = BLOCK.findall(page.read_text())
    if not shutil.which("cc") and any("\ncc " in code for _, code in blocks):
        pytest.skip("the page compiles C, and there is no cc")
    snippets = [f"{code}\nprint({MARK!r}, end='')" for kind, code in blocks if kind == "python"]
    (tmp_path / "snippets.py").write_text("\n".join([*snippets, ending]))
    if page.name == "README.md":  # Its Python reads a file that its first commands write.
        run(["sh", "-ec", next(code for kind, code in blocks if kind == "sh")], tmp_path, site)
    printed = iter(run([sys.executable, "snippets.py"], tmp_path, site)[0].split(MARK))
    output = None
    for kind, code in blocks:
        if kind == "text" and output is not None:
            assert code.strip() in output
        if kind == "console":
            assert all(map(RUN_ELSEWHERE.match, code.splitlines()))
        if kind == "sh":
            output = "".join(run(["sh", "-ec", code], tmp_path, site))
        else:
            output = next(printed) if kind == "python" else None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text())
    links = re.findall(r"\]\(([\w./-]+\.(?:md|png|py|mlir))[#)]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_array_language_is_its_example():
    blocks = BLOCK.findall((ROOT / "docs/array-language.md").read_text())
    code = "".join(code for kind, code in blocks if kind == "python")
    example = (ROOT / "examples/array_language.py").read_text().partition("\n")[2]
    assert example.split() == code.split()


def test_tutorial_shows_its_example():
    (shown,) = (
        code
        for kind, code in BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
        if kind == "mlir"
    )
    assert shown in (ROOT / "examples/column.mlir").read_text()
