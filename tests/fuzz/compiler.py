"""LLVM and its code in a child process, where a crash or an endless job ends only the child."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


class Compiler:
    def __init__(self):
        self.child = None

    def complaint(self, text, exports):
        """Why LLVM makes no object code of `text`; empty if it does, None if time ran out."""
        return self._ask("compile", text, exports)

    def execute(self, text):
        """How many calls the JIT got right, or else what went wrong; None if time ran out."""
        return self._ask("execute", text)

    def _ask(self, *request):
        if self.child is None:
            self.errors = tempfile.TemporaryFile()  # noqa: SIM115
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
            command = [sys.executable, "-m", "fuzz.child"]
            self.child = subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes)
        start = self.errors.seek(0, os.SEEK_END)  # Past the warnings about earlier programs.
        pickle.dump(request, self.child.stdin)
        self.child.stdin.flush()
        try:
            return pickle.load(self.child.stdout)
        except EOFError:
            status = self.child.wait()
            self.errors.seek(start)
            last_words = self.errors.read().decode(errors="replace")
            self.close()
            if status == -signal.SIGPROF:
                return None
            return f"{signal.strsignal(-status) if status < 0 else 'Exit'}: {last_words}"

    def close(self):
        if self.child:
            self.child.communicate()
            self.errors.close()
        self.child = None
