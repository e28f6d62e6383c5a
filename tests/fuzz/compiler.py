"""LLVM in a child process, where an abort or an endless compilation ends only the child."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile

CPU_SECONDS = 2  # LLVM needs minutes for some large vectors, which is no fault.


class Compiler:
    def __init__(self):
        self.child = None

    def complaint(self, text, exports):
        """Why LLVM makes no object code of `text`; empty if it does, None if time ran out."""
        if self.child is None:
            self.errors = tempfile.TemporaryFile()  # noqa: SIM115
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
            self.child = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
        start = self.errors.seek(0, os.SEEK_END)  # Past the warnings about earlier programs.
        pickle.dump((text, exports), self.child.stdin)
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


def _serve():
    from minimlir.ir import Error
    from minimlir.jit.engine import Units, compile_object

    while sys.stdin.buffer.peek():
        text, exports = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        complaint = ""
        try:
            for level in 0, 3:
                compile_object(Units([text], exports), level)
        except Error as error:
            complaint = str(error)
        pickle.dump(complaint, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
