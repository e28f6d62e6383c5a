"""LLVM and its code in a child process, where a crash or an endless job ends only the child."""

import sys
import traceback

from against_jit import defined_calls, difference_in_jit

import minimlir
from minimlir.comparison.child import Child, Crashed
from minimlir.dialects import func, memref
from minimlir.ir import Error, LocatedError, SymbolTable
from minimlir.jit.engine import LLVMModules, compile_object
from minimlir.jit.extract import SymbolGraph

CPU_SECONDS = 3  # LLVM needs minutes for some large vectors, which is no fault.
_ATTEMPTS, _CALLS, _STEPS = 8, 3, 10_000


class Compiler(Child):
    def complaint(self, text, exports):
        """Why LLVM makes no object code of `text`; empty if it does, None if time ran out."""
        return self._ask(compile_only, text, exports)

    def execute(self, text):
        """How many calls the JIT got right, or else what went wrong; None if time ran out."""
        return self._ask(execute, text)

    def _ask(self, *request):
        try:
            return self.run(CPU_SECONDS, *request)
        except Crashed as crash:
            if not crash.timed_out:
                return str(crash)
            is_endless = crash.was_running and " in difference_in_jit" in str(crash)
            return f"compiled code never ends\n{crash}" if is_endless else None


def compile_only(text, exports):
    try:
        for level in 0, 3:
            compile_object(LLVMModules([text], exports), level)
    except Error as error:
        return str(error)
    return ""


def execute(text):
    try:
        module = minimlir.parse(f"{text}\n")
    except Error:  # It has ops of unknown dialects.
        return 0
    graph, compared = SymbolGraph(module), 0
    for name, op in graph.symbols.items():
        if isinstance(op, func.Func) and op.is_public:
            outcome = _execute(graph.extract(name), name)
            if isinstance(outcome, str):
                return outcome
            compared += outcome
    return compared


def _execute(module, name):
    """`module` holds only what the function reaches."""
    if any(function.body.is_empty for function in module.find(func.Func)):
        return 0  # The interpreter makes up what an external function does.
    calls = [*defined_calls(SymbolTable(module)[name], 0, _ATTEMPTS, _STEPS)]
    if module.find(memref.ReinterpretCast) or module.find(memref.ExtractStridedMetadata):
        # From Python, an argument's unknown offset is 0.
        calls = [call for call in calls if not any(getattr(x, "offset", 0) for x in call.arguments)]
    compared = 0
    for call in calls[:_CALLS]:
        for level in 0, 3:
            print(f"at -O{level}, {call}", file=sys.stderr, flush=True)  # In case it crashes.
            try:  # Each call gets fresh globals, as in the interpreter.
                difference = difference_in_jit(call, minimlir.compile(module, level)[name])
            except (Error, TypeError, ValueError) as error:
                if _refuses_a_bad_view(error, call, module):
                    break
                # Python or this machine may not suit the function. A defined call must not fail.
                if level or _was_raised_by_code(error):
                    raise
                break
            if difference:
                return f"-O{level} differs\n{difference}"
            compared += 1
    return compared


def _refuses_a_bad_view(error, call, module):
    """The JIT raises where sizes disagree. To the interpreter that view is poison until used."""
    bad = {op.loc for op in module.walk() if op.name in call.invalid_views}
    return isinstance(error, LocatedError) and error.diagnostic.location in bad


def _was_raised_by_code(error):
    return any(frame.name == "_run" for frame in traceback.extract_tb(error.__traceback__)[:5])
