"""minimlir-opt as a program: its flags, its files, and how it fails."""

import subprocess
import sys
from pathlib import Path

import pytest

EMPTY = b"module {\n}\n\n"
SYNTAX = Path(__file__).parent / "lit" / "syntax"


def opt(*arguments, text=b"", program="minimlir-opt"):
    return subprocess.run([program, *arguments], input=text, capture_output=True)


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["--canonicalise"], b"", "did you mean '--canonicalize'?"),
        (["--canonicalize=top-dawn"], b"", "did you mean 'top-down'?"),
        (["--canonicalize=max-iterations=x"], b"", "not 'x'"),
        (["--pass-pipeline=builtin.module(cse"], b"", "lacks a ')'"),
        (["--pass-pipeline=any(cse)", "--cse"], b"", "cannot be combined"),
        (["--mlir-print-ir-after=cze"], b"", "did you mean 'cse'?"),
        (["a", "b"], b"", "only one input"),
        (["missing.mlir"], b"", "missing.mlir: No such file"),
        (["-o", "missing/out.mlir"], b"", "cannot write missing/out.mlir"),
        ([], b"ML\xefR\x06", "MLIR bytecode"),
        ([], "module {}".encode("utf-16"), "UTF-16"),
        ([], b"module {\n\t$\n}", "<stdin>:2:2: error: unexpected character '$'"),
    ],
)
def test_refusals_name_their_cause(arguments, text, message):
    run = opt(*arguments, text=text)
    assert run.returncode == 1
    assert message in run.stderr.decode()
    assert b"Traceback" not in run.stderr


def test_output_file_changes_only_on_success(tmp_path):
    out = tmp_path / "out.mlir"
    out.write_text("old")
    assert opt("-o", out, "--split-input-file", text=b"module {}\n// -----\n$").returncode == 1
    assert out.read_text() == "old"
    assert opt("-o", out).returncode == 0
    assert out.read_bytes() == EMPTY
    assert list(tmp_path.iterdir()) == [out]


def test_a_bad_part_leaves_the_others_standing():
    run = opt("-split-input-file=@@", "--output-split-marker===", text=b"@@ $ @@")
    assert (run.returncode, run.stdout) == (1, EMPTY + b"==\n==\n" + EMPTY)


def test_text_from_windows():
    assert opt(text=b"\xef\xbb\xbf// note\r\nmodule {\r\n}\r\n").stdout == EMPTY


def test_a_closed_pipe_is_quiet():
    pipe = subprocess.PIPE
    with subprocess.Popen(["minimlir-opt"], stdin=pipe, stdout=pipe, stderr=pipe) as run:
        run.stdout.close()
        run.stdin.close()
        assert (run.stderr.read(), run.wait()) == (b"", 141)


def test_help_lists_the_passes():
    assert b"--expand-strided-metadata" in opt("-help").stdout


def test_imports_only_what_the_run_uses():
    code = "import sys, minimlir.tools.opt as opt; opt.main(); print(*sys.modules)"
    loaded = set(opt("-c", code, program=sys.executable).stdout.decode().split())
    assert "minimlir.dialects.builtin" in loaded
    assert not loaded & {"numpy", "llvmlite", "minimlir.dialects.arith", "minimlir.lowering.cse"}


@pytest.mark.parametrize("name", ["types", "locations", "resources", "generic"])
@pytest.mark.parametrize("flag", ["-mlir-print-op-generic", "-mlir-print-debuginfo"])
def test_prints_as_upstream_does(upstream, name, flag):
    arguments = SYNTAX / f"{name}.mlir", "-allow-unregistered-dialect", flag
    theirs = opt(*arguments, program=upstream("mlir-opt"))
    assert theirs.returncode == 0
    assert opt(*arguments).stdout == theirs.stdout
