"""The jobs that may crash. `Compiler` sends them here."""

import os
import pickle
import signal
import sys
import traceback

from against_jit import defined_calls, difference_in_jit

import minimlir
from minimlir.dialects import func, memref
from minimlir.ir import Error
from minimlir.jit.engine import LLVMModules, compile_object

CPU_SECONDS = 3  # LLVM needs minutes for some large vectors, which is no fault.
_ATTEMPTS, _CALLS, _STEPS = 8, 3, 10_000


def compile_only(text, exports):
    try:
        for level in 0, 3:
            compile_object(LLVMModules([text], exports), level)
    except Error as error:
        return str(error)
    return ""


def _has_offset(argument):
    return getattr(argument, "offset", 0) != 0


def execute(text):
    try:
        module = minimlir.parse(f"{text}\n")
    except Error:  # It has ops of unknown dialects.
        return 0
    functions = [op for op in module.children() if isinstance(op, func.Func)]
    if any(function.body.is_empty for function in functions):
        return 0  # The interpreter makes up what an external function does.
    calls = [
        call
        for function in functions
        if function.is_public
        for call in [*defined_calls(function, 0, _ATTEMPTS, _STEPS)][:_CALLS]
    ]
    if module.find(memref.ReinterpretCast) or module.find(memref.ExtractStridedMetadata):
        # From Python, an argument's unknown offset is 0.
        calls = [call for call in calls if not any(map(_has_offset, call.arguments))]
    if any(module.find(memref.Global)):  # The interpreter starts afresh, and the JIT does not.
        calls = calls[:1]
    compared = 0
    for level in (0, 3) if calls else ():
        try:
            library = minimlir.compile(module, level)
            for call in calls:
                print(f"at -O{level}, {call}", file=sys.stderr, flush=True)  # In case it crashes.
                if difference := difference_in_jit(call, library[call.function.sym_name]):
                    return f"-O{level} differs\n{difference}"
                compared += 1
        except (Error, TypeError, ValueError):  # Not every signature suits Python.
            if compared and level:
                raise
            break
    return compared


def serve():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Programs print.
    while sys.stdin.buffer.peek():
        job, *arguments = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            answer = {"compile": compile_only, "execute": execute}[job](*arguments)
        except Exception as error:
            answer = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
