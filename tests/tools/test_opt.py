"""minimlir-opt as a program: its flags, its files, and how it fails."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

EMPTY = b"module {\n}\n\n"
SYNTAX = Path(__file__).parents[1] / "lit" / "syntax"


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
        (["-p", "cse", "-p", "inline"], b"", "only once"),
        (["--no-such-pass=a=1 b=2"], b"", "unknown flag '--no-such-pass'"),
        (["-optimize-allocation-liveness"], b"", "MLIR has it, but minimlir does not"),
        (["-print-op-stats"], b"", "MLIR has it, but minimlir does not"),
        (["-o"], b"", "expected one argument"),
        (["a", "b"], b"", "only one input"),
        (["missing.mlir"], b"", "missing.mlir: No such file"),
        (["."], b"", ".: Is a directory"),
        (["-o", "missing/out.mlir"], b"", "cannot write missing/out.mlir"),
        ([], b"ML\xefR\x06", "MLIR bytecode"),
        ([], "module {}".encode("utf-16"), "<stdin>:1:1: error: the file is UTF-16"),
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


@pytest.mark.parametrize("name", ["h", "o", "cse", "-cse"])
def test_a_file_may_have_the_name_of_a_flag(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert opt("-o", name).returncode == 0
    assert opt(*["--"] * name.startswith("-"), name, text=b"$").stdout == EMPTY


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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("output", ["-", "/dev/full"])
def test_a_full_disk_is_one_line(output):
    with open("/dev/full", "wb") as full:
        command = ["minimlir-opt", "-o", output]
        run = subprocess.run(command, input=b"", stdout=full, stderr=subprocess.PIPE)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert b"No space left" in line


def test_an_interrupt_is_quiet():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # A shell's background job ignores the signal, and hands that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(["minimlir-opt"], **pipes, preexec_fn=heed) as run:
        run.stdin.write(b" " * 2**21)  # More than a pipe holds, so the program is now reading.
        run.stdin.flush()
        run.send_signal(signal.SIGINT)
        assert (*run.communicate(), run.returncode) == (b"", b"", 130)


def test_the_state_of_the_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))

    def outcome(_=None):
        run = opt(text=b"module {}")
        return run.stdout, run.stderr

    with ThreadPoolExecutor(3) as racing:
        assert set(racing.map(outcome, range(3))) == {(EMPTY, b"")}
    entries = list((tmp_path / "grammars").iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[::-1])
    (tmp_path / "grammars").chmod(0o500)
    assert outcome() == (EMPTY, b"")
    (tmp_path / "grammars").chmod(0o700)


def test_help_lists_the_passes():
    assert b"--expand-strided-metadata" in opt("-help").stdout


def test_imports_only_what_the_run_uses():
    code = "import sys, minimlir.tools.opt as opt; opt.main(); print(*sys.modules)"
    loaded = set(opt("-c", code, program=sys.executable).stdout.decode().split())
    assert "minimlir.dialects.builtin" in loaded
    assert not loaded & {
        "numpy",
        "llvmlite",
        "minimlir.dialects.arith",
        "minimlir.lowering.cleanup.cse",
    }


@pytest.mark.parametrize("name", ["types", "locations", "resources", "generic"])
@pytest.mark.parametrize("flag", ["-mlir-print-op-generic", "-mlir-print-debuginfo"])
def test_prints_as_upstream_does(upstream, name, flag):
    arguments = SYNTAX / f"{name}.mlir", "-allow-unregistered-dialect", flag
    theirs = opt(*arguments, program=upstream("mlir-opt"))
    assert theirs.returncode == 0
    assert opt(*arguments).stdout == theirs.stdout


@pytest.mark.parametrize(
    "flags", ["", "-mlir-print-op-generic -mlir-print-debuginfo", "-mlir-print-local-scope"]
)
def test_upstream_reads_what_opaque_attributes_mention(upstream, flags):
    ours = opt(SYNTAX / "opaque.mlir", "-allow-unregistered-dialect", *flags.split())
    theirs = opt("-allow-unregistered-dialect", text=ours.stdout, program=upstream("mlir-opt"))
    assert b'#llvm.tbaa_root<id = "#root">' in theirs.stdout, theirs.stderr


@pytest.mark.parametrize("type", ["i1", "ui1", "si1"])
def test_booleans_in_hex_mean_what_they_do_upstream(upstream, type):
    def module(*cases):
        items = ", ".join(f'dense<"0x{data}"> : tensor<{size}x{type}>' for data, size in cases)
        return f"module attributes {{a.b = [{items}]}} {{}}".encode()

    bits = module(("02", 1), ("05", 4), ("FF", 20), ("00", 20), ("0100", 9), ("55" * 13, 104))
    assert opt(text=bits).stdout == opt(text=bits, program=upstream("mlir-opt")).stdout != b""
    a_byte_each = module(("01000200", 4), ("0100" * 52, 104))
    assert opt(text=a_byte_each).stdout == opt(text=module(("05", 4), ("55" * 13, 104))).stdout
    assert b"3 bytes of elements do not fit" in opt(text=module(("010001", 4))).stderr
