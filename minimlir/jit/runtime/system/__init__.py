"""All that the runtime needs of an operating system.

Each system has a module with the names below, and a file of LLVM IR that defines `@system.*`.
"""

import sys

if sys.platform == "win32":
    from . import windows as current
else:
    from . import posix as current

code, libc, symbols_for = current.code, current.libc, current.symbols_for
stack, worker_stack_size = current.stack, current.worker_stack_size
in_child_of_fork, c_stdout = current.in_child_of_fork, current.c_stdout
reporting_crashes, USES_JIT_LINK = current.reporting_crashes, current.USES_JIT_LINK
