"""Interrupts and forks in the middle of a compile."""

import gc
import signal
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

import minimlir
from minimlir.jit.compiler import Compiler

SEVEN = "func.func @f() -> i64 { %k = arith.constant 7 : i64  return %k : i64 }"


@pytest.fixture
def uncompiled(monkeypatch, tmp_path):
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield minimlir.compile(SEVEN).f
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


class InterruptsWhenFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "interrupt", [lambda: signal.raise_signal(signal.SIGINT), InterruptsWhenFreed]
)
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (Compiler, "_lower"),
        (llvm, "parse_assembly"),
        (llvm.ModuleRef, "verify"),
        (llvm.ModuleRef, "_dispose"),
        (llvm.JITLibraryBuilder, "link"),
    ],
)
def test_an_interrupt_comes_out(uncompiled, monkeypatch, owner, name, interrupt):
    original = getattr(owner, name)

    def interrupted(*arguments):
        result = original(*arguments)
        interrupt()
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, name, interrupted)
        uncompiled()
    gc.collect()
    assert uncompiled() == 7


FORKING = f"""
import itertools, os, signal, threading, time
import minimlir

def compile_and_call(k):
    assert minimlir.compile({SEVEN!r}.replace("7", str(k))).f() == k

threading.Thread(target=lambda: [*map(compile_and_call, itertools.count())], daemon=True).start()
statuses = []
for k in range(1, 6):  # The first fork meets the imports of the first compile.
    time.sleep(0.02)
    if not (child := os.fork()):
        signal.alarm(60)
        compile_and_call(-k)
        thread = threading.Thread(target=compile_and_call, args=[-10 * k])
        thread.start()
        thread.join()
        os._exit(0)
    statuses.append(os.waitpid(child, 0)[1])
os._exit(any(statuses))
"""


@pytest.mark.posix("fork")
def test_the_child_of_a_fork_can_compile(monkeypatch, tmp_path):
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=120)


FORKING_IN_A_CHECK = """
import os, signal, threading, time
import minimlir
from minimlir.jit.runtime.checks_table import Table

f = minimlir.compile("func.func @f() { return }", checked=True).f
f()
drain, inside = Table.drain, threading.Event()
Table.drain = lambda table: (inside.set(), time.sleep(0.2))  # It runs with the table locked.
threading.Thread(target=f).start()
inside.wait()
Table.drain = drain
if not (child := os.fork()):
    signal.alarm(10)
    f()
    os._exit(0)
os._exit(os.waitpid(child, 0)[1] != 0)
"""
FORKING_IN_AN_IMPORT = """
import os, threading, time
from minimlir.guard import compiling

@compiling
def first_compile():
    inside.set()
    time.sleep(0.2)
    import lark

inside = threading.Event()
threading.Thread(target=first_compile).start()
inside.wait()
if not os.fork():
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize(
    "script", [FORKING_IN_A_CHECK, FORKING_IN_AN_IMPORT], ids=["check", "import"]
)
@pytest.mark.posix("fork")
def test_a_fork_leaves_no_lock_amiss(script):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
