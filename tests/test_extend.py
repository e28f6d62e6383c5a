"""Plug-ins change what a process knows for good, so each test uses a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLUGIN = '''
from minimlir.dialects import arith
from minimlir.extend import *

class Answer(Op, name="demo.answer", traits=PURE):
    out: Value = result(I32)
    syntax = "attr-dict"

@lowering.on(Answer)
def lower(op, b):
    return b.constant(42, I32)

@register_pass("greet")
def greet(root, *, whom="nobody", times=1):
    """Greet 100% of the time."""
    print(f"hello {whom} " * times)
'''
PROGRAM = "func.func @main() -> i32 {\n  %0 = demo.answer\n  return %0 : i32\n}"


def run(*command, text="", path=""):
    env = {**os.environ, "PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, input=text, capture_output=True, text=True, env=env, cwd=ROOT)


def output(*command, **settings):
    done = run(*command, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def failure(*command, **settings):
    done = run(*command, **settings)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture
def plugin(tmp_path):
    """A file, which `path=plugin.parent` makes an installed package."""
    info = tmp_path / "demo_plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: demo-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[minimlir.plugins]\ndemo = demo_plugin\n")
    (file := tmp_path / "demo_plugin.py").write_text(PLUGIN)
    return file


def test_the_manual_runs():
    manual = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    snippets = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(snippets) > 1
    # Twice, as a notebook would run its cells again.
    output(sys.executable, "-c", "\n".join(snippets * 2))
    (commands,) = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    assert all(output(*command.split()) for command in commands.splitlines())


def test_the_reference_is_current():
    output(sys.executable, "docs/make_reference.py", "--check")


@pytest.mark.parametrize(
    ("command", "text", "expected"),
    [
        (["minimlir-run"], PROGRAM, "42"),
        (["minimlir-opt"], '%0 = "demo.answer"() : () -> i32', "= demo.answer"),
        (["minimlir-opt", "--greet=whom=you times=2"], "", "hello you hello you"),
        (["minimlir-opt", "--pass-pipeline=builtin.module(greet)"], "", "hello nobody"),
        (["minimlir-opt", "--list-passes"], "", "Greet 100% of the time"),
        (["minimlir-opt", "--help"], "", "Greet 100% of the time"),
        (["minimlir-opt", "--show-dialects"], "", ",demo,"),
    ],
)
def test_an_installed_plugin_is_found(plugin, command, text, expected):
    assert expected in output(*command, text=text, path=plugin.parent)


def test_installed_plugins_wait_until_a_name_is_unknown(plugin):
    plugin.write_text("\nimport no_such_module")
    output("minimlir-opt", "examples/hello.mlir", "--cse", "--lower-to-llvm", path=plugin.parent)
    message = failure("minimlir-opt", text=PROGRAM, path=plugin.parent)
    assert f"plug-in 'demo': {plugin}:2: ModuleNotFoundError" in message


def test_a_pass_may_be_named_before_its_file(plugin):
    assert "hello me" in output("minimlir-opt", "--greet=whom=me", "--load", plugin)


def test_an_edit_takes_effect_despite_the_cache(plugin):
    for answer in "42", "43":
        plugin.write_text(PLUGIN.replace("42", answer))
        assert output("minimlir-run", "--load", plugin, text=PROGRAM).strip() == answer


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import arith", "import (", "SyntaxError"),
        ("demo.answer", "arith.addi", "the arith dialect is built in"),
        ("demo.answer", "answer", "must be 'dialect.op'"),
        ("@lowering.on", "class B(Op, name='demo.answer'): ...\n@lowering.on", "already declared"),
        ('"greet"', '"cse"', "there is already a pass 'cse'"),
        ('"greet"', '"version"', "has the name of the flag --version"),
        ("times=1", "times=None", "the option 'times'"),
        ("lowering.on(Answer)", "canonical.on(arith.AddI)", "AddI is built in"),
        ("b.constant(42, I32)", "None", "2:8: error: 'demo.answer' op cannot be lowered"),
        ("b.constant(42, I32)", "Answer()", "is still there after"),
        ("b.constant(42, I32)", "b.constant(42, I64)", "3:3: error: 'func.return' op"),
    ],
)
def test_a_faulty_plugin_gets_a_message(plugin, old, new, message):
    plugin.write_text(PLUGIN.replace(old, new))
    assert message in failure("minimlir-opt", "--load", plugin, "--lower-to-llvm", text=PROGRAM)


def test_a_missing_file_gets_a_message():
    assert "cannot load the plug-in 'absent.py'" in failure("minimlir-run", "--load", "absent.py")


@pytest.mark.parametrize(
    ("syntax", "message"),
    [
        ("$x $y attr-dict `:` type($x)", "is wrong: '$y' means nothing"),
        ("$x attr-dict : type($x)", "is wrong: ':' means nothing"),
        ("$x attr-dict `: type($x)", "has a ` that is not closed"),
        ("$x attr-dict (`:` type($x)^", "has parentheses that do not pair up"),
        ("$x attr-dict (`:` type($x)^)", "has an optional group that does not end in ')?'"),
        ("$x attr-dict (`:` type($x))?", "is wrong: an optional group has no ^"),
        ("($x^):($x)? attr-dict `:` type($x)", "can be read in two ways"),
        ("attr-dict `:` type($x)", "leaves out $x"),
        ("$x attr-dict", "leaves out type($x)"),
        ("$x `:` type($x)", "leaves out attr-dict"),
    ],
)
def test_bad_syntax_is_refused_at_the_declaration(syntax, message):
    from minimlir import Error
    from minimlir.extend import Op, operand

    with pytest.raises(Error, match=re.escape(f"the syntax of 'bad.op' {message}")):
        type("Bad", (Op,), {"x": operand(), "syntax": syntax}, name="bad.op")


INTERFACES = """
from collections.abc import Sequence
from minimlir.extend import *

class Tag(Op, name="demo.tag", traits=PURE | ALIAS):
    source: Value = operand(MEMREF)
    out: Value = result(same_as("source"))

class Hide(Op, name="demo.hide"):
    source: Value = operand(MEMREF)
    out: Value = result(same_as("source"))

class Repeat(Loop, name="demo.repeat"):
    inits: Sequence[Value] = operands()
    outs: Sequence[Value] = results()
    body: Region = region()

class Next(Op, name="demo.next", traits=PURE | TERMINATOR):
    values: Sequence[Value] = operands()
"""


@pytest.mark.parametrize(("view", "is_parallel"), [("tag", True), ("hide", False)])
def test_the_alias_analysis_asks_a_plugins_ops(tmp_path, view, is_parallel):
    (plugin := tmp_path / "interfaces.py").write_text(INTERFACES)
    text = f"""!m = memref<64xf32>
    func.func @f(%x: !m {{llvm.noalias}}, %y: !m) {{
      %a = "demo.{view}"(%x) : (!m) -> !m
      %r:2 = "demo.repeat"(%a, %y) ({{ ^bb0(%n: index, %from: !m, %to: !m):
        affine.for %i = 0 to 64 {{
          %v = affine.load %from[%i] : !m
          affine.store %v, %to[%i] : !m
        }}
        "demo.next"(%to, %from) : (!m, !m) -> ()
      }}) : (!m, !m) -> (!m, !m)
      return
    }}"""
    passes = "--lower-affine", "--parallelize-loops"
    printed = output("minimlir-opt", "--load", plugin, *passes, text=text)
    assert ("scf.parallel" in printed) == is_parallel
