"""A long compile shows its stage on a terminal only, and a missing framework is named."""

import io
import subprocess
import sys
import threading

import pytest

import minimlir
from minimlir import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.is_written = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "inner" in text:
            self.is_written.set()
        return super().write(text)


def test_a_terminal_gets_a_line_that_is_cleared_even_after_an_error(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyError), progress.stage("outer"), progress.stage("inner"):
        assert terminal.is_written.wait(60)
        raise KeyError
    *_, last, end = terminal.getvalue().split("\r")
    assert "\rminimlir [" in terminal.getvalue() and last.isspace() and not end


def test_a_short_compile_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    minimlir.compile("func.func @f() { return }").f()
    assert not terminal.getvalue()


@pytest.mark.parametrize("stream", [io.StringIO(), None])
def test_a_pipe_gets_no_thread(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    before = threading.active_count()
    with progress.stage("outer"):
        assert threading.active_count() <= before


def test_a_framework_is_needed_only_for_its_own_function():
    script = """if True:
        import sys
        sys.modules |= dict.fromkeys(["jax", "torch"])
        import minimlir
        minimlir.compile("")
        for function in minimlir.from_jax, minimlir.from_torch:
            try:
                function(abs)
            except ModuleNotFoundError as error:
                print(error)"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "pip install 'minimlir[jax]'" in printed and "pip install 'minimlir[torch]'" in printed
