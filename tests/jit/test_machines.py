"""Other machines than this one: what is refused for them, and what the compiler takes them for."""

import os
import re
import subprocess
import sys

import pytest

import minimlir
from minimlir.ir import LocatedError
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.host import host
from minimlir.jit.runtime import threads
from minimlir.jit.runtime.symbols import find_symbol
from minimlir.jit.runtime.threads import usable_cpus
from minimlir.jit.targets import Target
from minimlir.lowering.loops.threads.interface import THREAD_COUNT

ARM, MAC = "aarch64-linux-gnu", "arm64-apple-macos"


def in_memory(source, op, result):
    """`@f` takes addresses, since Python cannot pass every type."""
    return f"""func.func @f(%address: i64) {{
      %p = llvm.inttoptr %address : i64 to !llvm.ptr
      %x = llvm.load %p : !llvm.ptr -> {source}
      %y = {op}
      llvm.store %y, %p : {result}, !llvm.ptr
      return
    }}"""


def cast(name, source, result):
    return in_memory(source, f"arith.{name} %x : {source} to {result}", result)


def refusal(line, message):
    return pytest.raises(LocatedError, match=rf":{line}:\d+: .*{re.escape(message)}")


NOT_ON_ARM = [
    (cast("truncf", "f80", "f32"), 3, "uses f80"),
    (cast("extf", "vector<2xf32>", "vector<2xf80>"), 4, "uses f80"),
    (cast("sitofp", "i128", "bf16"), 4, "i128 to bf16"),
    (cast("uitofp", "vector<2xi65>", "vector<2xbf16>"), 4, "convert to f64 first"),
    (cast("truncf", "f128", "bf16"), 4, "f128 to bf16"),
    (cast("extf", "bf16", "f128"), 4, "bf16 to f128"),
    (cast("sitofp", "i129", "f64"), 4, "at most 128 bits"),
    (cast("fptoui", "f32", "i256"), 4, "at most 128 bits"),
]
NAMES = [message for _, _, message in NOT_ON_ARM]


@pytest.mark.parametrize(("text", "line", "message"), NOT_ON_ARM, ids=NAMES)
def test_refused_for_arm(text, line, message):
    with refusal(line, message):
        compile_ahead(minimlir.parse(text), Target(ARM), "obj")
    if host().triple.startswith(("aarch64", "arm64")):
        with refusal(line, message):
            minimlir.compile(text).f(0)


def test_what_lies_just_inside_is_compiled_for_arm():
    texts = [
        cast("sitofp", "i64", "bf16"),
        cast("uitofp", "i128", "f16"),
        cast("fptosi", "bf16", "i128"),
        cast("extf", "vector<2xbf16>", "vector<2xf128>"),
        in_memory("f128", "math.sqrt %x : f128", "f128"),
    ]
    text = "\n".join(each.replace("@f", f"@f{number}") for number, each in enumerate(texts))
    assert b"sqrtl" in compile_ahead(minimlir.parse(text), Target(ARM), "asm")


def test_f128_is_not_taken_for_a_macs_long_double():
    module = minimlir.parse(in_memory("f128", "math.sqrt %x : f128", "f128"))
    with refusal(4, "functions for f128"):
        compile_ahead(module, Target(MAC), "obj")


@pytest.mark.parametrize("triple", [MAC, "x86_64-apple-macos"])
def test_what_macos_has_no_routines_for_is_refused(triple):
    for text in (
        in_memory("f128", "arith.addf %x, %x : f128", "f128"),
        cast("fptosi", "f16", "i128"),
    ):
        with refusal(4, "needs library routines for"):
            compile_ahead(minimlir.parse(text), Target(triple), "obj")
    assert compile_ahead(minimlir.parse(cast("fptosi", "f32", "i128")), Target(triple), "obj")


@pytest.mark.parametrize("kind", ["", "constant"])
def test_thread_local_is_for_a_systems_linker(kind):
    text = f"""llvm.mlir.global thread_local {kind} @g(1 : i32) : i32
    func.func @f() -> i32 {{
      %p = llvm.mlir.addressof @g : !llvm.ptr
      %x = llvm.load %p : !llvm.ptr -> i32
      return %x : i32
    }}"""
    with refusal(1, "is thread_local"):
        minimlir.compile(text).f()
    assert b"thread_local" in compile_ahead(minimlir.parse(text), Target(), "llvm")


def atomic_add(type, attributes=""):
    op = f"llvm.atomicrmw add %p, %x monotonic {attributes} : !llvm.ptr, {type}"
    return in_memory(type, op, type)


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        (atomic_add("i256"), "__atomic_compare_exchange"),
        (atomic_add("i64", "{alignment = 4}"), "__atomic_compare_exchange"),
        (cast("truncf", "f80", "bf16"), "__truncxfbf2"),
    ],
    ids=["wide", "misaligned", "f80"],
)
def test_a_missing_helper_is_blamed_on_its_op(text, symbol):
    if find_symbol(symbol, ()):
        pytest.skip(f"this process has {symbol}")
    if "f80" in text and not host().is_x86:
        pytest.skip("only x86 has f80")
    with refusal(4, symbol):
        minimlir.compile(text).f(0)


@pytest.mark.parametrize("form", ["obj", "header"])
@pytest.mark.posix("POSIX to take away")
def test_emit_needs_no_posix(form, tmp_path):
    """What Windows lacks is taken away first."""
    script = """
import ctypes, os, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.fork, os.register_at_fork, signal.SIGBUS, signal.SIGPIPE
from minimlir.tools.translate import main
try:
    sys.exit(main())
finally:
    assert "minimlir.jit.runtime" not in sys.modules
"""
    command = [sys.executable, "-c", script, f"--emit={form}", "-o", tmp_path / "out"]
    subprocess.run(command, input=cast("truncf", "f32", "bf16"), text=True, check=True)
    assert b"_mlir_ciface_f" in (tmp_path / "out").read_bytes()


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, 8),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 8),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "1000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 8),
        ("0::/a/b:c\n", {"a/cpu.max": "100000 50000\n", "a/b:c/cpu.max": "400000 100000\n"}, 2),
        ("0::/a\n", {"other/cpu.max": "100000 100000\n"}, 8),
        ("2:cpuset:/b\n1:cpu,cpuacct:/a\n0::/\n", version_1("cpu/a", 400000), 4),
        ("2:cpuset:/b\n1:cpu:/a\n", version_1("cpu/a", -1) | version_1("cpu/b", 100000), 8),
        ("1:cpu:/outside/the/container\n", version_1("cpu", 200000), 2),
    ],
)
def test_a_cgroups_quota_bounds_the_cpus(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {*range(8)}, raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == expected


def test_the_default_thread_count_follows_the_affinity_mask(monkeypatch):
    monkeypatch.delenv("MINIMLIR_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5}, raising=False)
    assert threads.find_symbol(THREAD_COUNT, None) == threads.find_symbol(THREAD_COUNT, 1)
