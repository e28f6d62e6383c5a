"""A pass takes the options of MLIR's pass, and a pipeline is never silently skipped."""

import re
import subprocess

import pytest

import minimlir
from minimlir.ir.upstream import unimplemented_options
from minimlir.lowering.pipelines import PASSES
from minimlir.rewrite.passes import Pipeline

UNUSED = "func.func @f() { %unused = arith.constant 1 : i32  return }"


def after(pipeline, text=UNUSED):
    module = minimlir.parse(text)
    minimlir.run_passes(module, pipeline)
    return str(module)


@pytest.fixture(scope="module")
def shared(upstream):
    """For each pass that MLIR has too, the options in its help."""
    help = subprocess.run([upstream("mlir-opt"), "--help"], capture_output=True, text=True).stdout
    entries = re.split(r"\n {6}--", help.partition("Passes:")[2])[1:]
    options = {entry.split()[0]: re.findall(r"\n {8}--([\w-]+)", entry) for entry in entries}
    return {name: options[name] for name in PASSES if name in options}


def test_every_option_of_upstream_is_known(shared):
    assert "top-down" in shared["canonicalize"]
    for name, options in shared.items():
        implemented = {key.replace("_", "-") for key in PASSES[name].defaults()}
        assert set(options) - implemented == set(unimplemented_options(name)), name


def test_the_pipeline_that_upstream_dumps_is_run(upstream, shared):
    shared = [name for name in shared if name != "transform-interpreter"]  # It needs a script.
    assert len(shared) > 50
    command = [upstream("mlir-opt"), "--dump-pass-pipeline", *(f"--{name}" for name in shared)]
    dump = subprocess.run(command, input="", capture_output=True, text=True).stderr
    pipeline = re.search(r"^builtin\.module\(.*?^\)", dump, re.MULTILINE | re.DOTALL)[0]
    single = [name for name in shared if not isinstance(PASSES[name].function, Pipeline)]
    assert [name for name in single if name not in pipeline] == []
    assert "llvm.func @f" in after(pipeline)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("canonicalize{max-num-rewrites=3}", "does not support max-num-rewrites=3, only '-1'"),
        ("canonicalize{max-num-rewrites=x}", "needs an int, not 'x'"),
        ("canonicalize{max-num-rewrite=-1}", "did you mean 'max-num-rewrites'"),
        ("canonicalize{disable-patterns=A,B}", "does not support disable-patterns=A,B"),
        ("one-shot-bufferize{test-analysis-only}", "test-analysis-only=true, only 'false'"),
        ("convert-vector-to-llvm{vector-contract-lowering=llvmintr}", "only 'dot' or"),
        ("convert-to-llvm{filter-dialects=cf filter-dialects=arith}", "given twice"),
        ("inline{inlining-threshold=-1}", "cannot be negative"),
        ("builtin.module(func.fnuc(cse))", "did you mean 'func.func'"),
        ("module(cse)", "the anchor 'module' is not an op"),
        ("func.func(scf.for(cse))", "not isolated from above"),
        ("func.func(convert-func-to-llvm)", "has no symbol table"),
        ("func.func{top-down}(canonicalize)", "takes no options"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(pipeline, message):
    with pytest.raises(minimlir.Error, match=re.escape(message)):
        after(pipeline)


@pytest.mark.parametrize(
    "pipeline",
    [
        "builtin.module(inline{max-iterations=0})",
        "builtin.module(sccp),builtin.module(func.func(canonicalize))",
        "builtin.module(gpu.module(cse),canonicalize{max-num-rewrites=-1 enable-patterns=})",
    ],
)
def test_no_step_is_skipped(pipeline):
    assert "arith.constant" not in after(pipeline)


@pytest.mark.parametrize("threshold", [0, 149, 150])
def test_inlining_threshold_is_that_of_upstream(upstream, threshold):
    text = """
    func.func @callee(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32  %z = arith.muli %y, %x : i32  return %z : i32 }
    func.func @caller(%x: i32) -> i32 { %y = call @callee(%x) : (i32) -> i32  return %y : i32 }"""
    command = [upstream("mlir-opt"), f"--inline=inlining-threshold={threshold}"]
    theirs = subprocess.run(command, input=text, capture_output=True, text=True).stdout
    assert after(f"inline{{inlining-threshold={threshold}}}", text).strip() == theirs.strip()
