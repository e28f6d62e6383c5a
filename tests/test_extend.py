"""Plug-ins change what a process knows for good, so each test uses a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import minimlir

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
    passes = "--lower-affine", "--optimize-loops"
    printed = output("minimlir-opt", "--load", plugin, *passes, text=text)
    assert ("scf.parallel" in printed) == is_parallel


POLY = "tests/poly_plugin.py"
STEPS = """
!p = !poly.poly<2>
func.func private @same(%p: !p) -> !p { return %p : !p }
func.func @f(%start: !p, %flip: i1) -> !p {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %end = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %start) -> !p {
    %q = poly.step %p * 2.0 plus dense<[1.0, 2.0]> : tensor<2xf32> then @same : !p
    scf.yield %q : !p
  }
  %chosen = scf.if %flip -> !p {
    %q = poly.step %end * 1 minus dense<0.5> : tensor<2xf32> flipped
        {note = #poly.note<@same, -0.0 loud>} : !p
    scf.yield %q : !p
  } else {
    %q = func.call @same(%end) : (!p) -> !p
    scf.yield %q : !p
  }
  return %chosen : !p
}
func.func @g(%m: memref<2x!poly.boxed<i32>>, %i: index) -> !poly.boxed<i32> {
  %x = memref.load %m[%i] : memref<2x!poly.boxed<i32>>
  cf.br ^next(%x : !poly.boxed<i32>)
^next(%y: !poly.boxed<i32>):
  return %y : !poly.boxed<i32>
}
func.func @h(%line: !poly<line>) -> !poly.line { return %line : !poly.line }
"""


def with_poly(code, text=""):
    start = (
        "import sys, minimlir, numpy as np\nfrom poly_plugin import *\ntext = sys.stdin.read()\n"
    )
    return output(sys.executable, "-c", start + code, text=text, path=ROOT / "tests")


def test_types_and_properties_round_trip():
    custom = output("minimlir-opt", "--load", POLY, text=STEPS)
    assert "flipped {note = #poly.note<@same, -0.000000e+00 loud>} : !poly.poly<2>" in custom
    generic = output("minimlir-opt", "--load", POLY, "--mlir-print-op-generic", text=custom)
    assert "factor = 2.000000e+00 : f64" in generic
    assert output("minimlir-opt", "--load", POLY, text=generic) == custom


def test_a_type_lowers_wherever_it_stands(tmp_path):
    code = f"""
import pickle
library, p = minimlir.compile(text), np.float32([1, 0])
assert library.f(p, False).tolist() == [15, 14] and library.f(p, True).tolist() == [-14.5, -13.5]
assert library.g(np.int32([4, 5]), 1) == 5 and library.h(p).tolist() == [1, 0]
assert minimlir.compare(text, text)
assert minimlir.compare(text, text.replace("minus", "plus")).differs
assert pickle.loads(pickle.dumps(Poly(size=3))) is Poly(3) is ir.Type.parse("!poly.poly<3>")
assert Note("f", 0.0) is Note("f") is not Note("f", -0.0)
pickle.dump(library, open({str(tmp_path / "saved")!r}, "wb"))
"""
    with_poly(code, STEPS)
    without = f"import pickle, numpy; print(pickle.load(open({str(tmp_path / 'saved')!r}, 'rb'))"
    assert output(sys.executable, "-c", without + ".g(numpy.int32([4, 5]), 0))") == "4\n"


def test_cleanups_respect_floats_and_symbols():
    steps = "".join(
        f"%{n} = poly.step %p * {factor} plus dense<0.0> : tensor<1xf32> : !p\n"
        for n, factor in enumerate(["0.0", "-0.0", "0x7FF8000000000000", "0x7FF8000000000000"])
    )
    text = f"""!p = !poly.poly<1>
    func.func private @noted()
    func.func @f(%p: !p) -> (!p, !p, !p, !p) attributes {{my.note = #poly.note<@noted>}} {{
      {steps} return %0, %1, %2, %3 : !p, !p, !p, !p
    }}"""
    printed = output("minimlir-opt", "--load", POLY, "--cse", "--symbol-dce", text=text)
    assert "return %0, %1, %2, %2" in printed
    assert "func.func private @noted" in printed


def test_bad_text_and_bad_lowerings_get_located_errors():
    step = "func.func @f(%p: !poly.poly<1>) {{ poly.step %p * {} : !poly.poly<1> return }}"
    declaration = "func.func private @f({})"
    faults = {
        declaration.format("!poly.poly<0>"): "1:22: error: !poly.poly<0> needs a coefficient",
        declaration.format("!poly.poly<a>"): "1:33: error: expected an integer, but found 'a'",
        declaration.format("!poly.poly"): "1:32: error: expected '<'",
        declaration.format("!poly.pol<1>"): "unknown type '!poly.pol'; did you mean '!poly.poly'?",
        declaration.format("!poly.boxed<" * 200): "error: the nesting of types and attributes",
        declaration.format(
            "!poly.secret"
        ): "1:1: error: 'func.func' op cannot be lowered: its plug",
        declaration.format("tensor<1x!poly.line>"): "cannot have elements of type tensor<2xf32>",
        step.format(
            "1.0 times dense<0.0> : tensor<1xf32>"
        ): "expected one of plus, minus, but got 'times'",
        step.format("1.0 plus [3]"): "expected a DenseAttr, but got [3]",
        '"poly.broken"() : () -> !poly.poly<2>': "to tensor<7xf32>, but its !poly.poly<2> becomes",
    }
    code = """
for each in text.splitlines():
    try:
        minimlir.compile(each)
    except minimlir.Error as error:
        print(str(error).splitlines()[0])
"""
    for line, message in zip(
        with_poly(code, "\n".join(faults)).splitlines(), faults.values(), strict=True
    ):
        assert line.startswith("<input>:1:") and message in line


PAIRS = """
from minimlir import extend as ir
from minimlir.dialects import arith


class Pair(ir.DialectType, name="pair.pair"):
    pass


class Swap(ir.Op, name="pair.swap", traits=ir.PURE):
    source: ir.Value = ir.operand(Pair)
    extra: ir.Value = ir.operand(ir.I32)
    out: ir.Value = ir.result(Pair)
    first: ir.Value = ir.result(ir.I32)
    syntax = "`(` operands `)` attr-dict `:` type(operands) `->` type(results)"
"""
PAIR_LOWERING = """
from pairs import Pair, Swap, arith, ir

ir.lowering.on(Pair)(lambda type: [ir.I32, ir.I32])


@ir.lowering.on(Swap)
def swap(op, b):
    x, y = b.lowered(op.source)
    return [y, b.emit(arith.AddI(x, op.extra)), x]
"""


def test_a_type_that_lowers_to_several_passes_everywhere(tmp_path):
    """Its two files also import one another, whichever are named."""
    (tmp_path / "pairs.py").write_text(PAIRS)
    (tmp_path / "pair_lowering.py").write_text(PAIR_LOWERING)
    text = """!p = !pair.pair
    func.func private @step(%p: !p {test.note}, %n: i32) -> !p {
      %q, %first = pair.swap(%p, %n) : !p, i32 -> !p, i32
      return %q : !p
    }
    func.func @f(%p: !p, %n: i32, %flag: i1) -> (i32, !p) {
      %looped:2 = affine.for %i = 0 to 3 iter_args(%q = %p, %m = %n) -> (!p, i32) {
        %next = func.call @step(%q, %m) : (!p, i32) -> !p
        affine.yield %next, %m : !p, i32
      }
      %chosen = arith.select %flag, %looped#0, %p : !p
      cf.switch %n : i32, [default: ^end(%chosen : !p), 0: ^end(%p : !p)]
    ^end(%last: !p):
      return %n, %last : i32, !p
    }"""
    for files in ["pair_lowering.py"], ["pairs.py", "pair_lowering.py"]:
        flags = [f"--load={tmp_path / file}" for file in files]
        words = ["minimlir-opt", *flags, "--verify-roundtrip", "--lower-plugin-ops"]
        lowered = subprocess.check_output(words, input=text, text=True)
    f = minimlir.compile(lowered).f
    assert (f(1, 2, 10, True), f(1, 2, 10, False)) == ((10, 12, 21), (10, 1, 2))
