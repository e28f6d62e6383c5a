"""What must hold of any input.

Each stage gives either a diagnostic with a place, or IR that verifies, prints and parses back to
the same text in both forms. LLVM compiles whatever comes out of the last stage. No pass changes
what the interpreter computes, and the JIT computes the same.
"""

import re
import signal
import traceback
from contextlib import contextmanager
from difflib import unified_diff
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import NamedTuple

from minimlir.comparison import compare_modules
from minimlir.comparison.subject import Subject
from minimlir.dialects import bufferization, func, llvm
from minimlir.ir import LocatedError, SymbolTable, VectorType, limits, verify
from minimlir.ir.diagnostics import reporting_to
from minimlir.ir.location import Source
from minimlir.lowering import pipelines
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.lowering.pipelines import PASSES
from minimlir.reducer import Reducer
from minimlir.reducer.symptoms import gist
from minimlir.rewrite.passes import Pipeline
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op

CPU_SECONDS = 5
_MOST_OPS, _MOST_LANES = 2_000, 4_096
_CALLS, _STEPS = 12, 10_000
# Folding may show that the input was undefined. Then the verifier is right to say so.
_REVEALED = "'scf.parallel' op needs a positive step"
_GENERIC, _LOCAL = Style(generic=True), Style(generic=True, local_scope=True)
_INDEX_OPERANDS = re.compile(r"(?<= : \()index(?:, index)*(?=\) -> )")
_SUM = re.compile(r"affine_(?:map|set)<(?:->|>=|[^>])* [+-] (?:->|>=|[^>])*>")


class Case(NamedTuple):
    text: str
    passes: tuple[str, ...]

    def __str__(self):
        flags = "".join(f" --{name}" for name in self.passes)
        return f"// minimlir-opt --allow-unregistered-dialect{flags}\n{self.text}"

    @classmethod
    def of(cls, text):
        first, _, rest = text.partition("\n")
        return cls(rest, tuple(name for name in first.split(" --") if name in PASSES))


class Fault(Exception):
    """Its first line is its kind, which leaves out what differs between inputs."""


class _TooLarge(Exception):
    """Unrolling made so many ops that checking them would take the time of many cases."""


class _Revealed(Exception):
    """A fold showed a step that is not positive, which is undefined and does not verify."""


def read(text):
    module = parse_source(Source(text), allow_unregistered=True)
    verify(module)
    return module


def check(case, compiler):
    """How far the case got: refused, verified, transformed, lowered, compiled or executed."""
    versions = []
    reached = _compile(case, compiler, versions)
    for (_, before), (name, after) in pairwise(versions):
        _compare(before, after, f"{name} changes", _with_new_convention(name, before, after))
    if reached != "compiled":
        return reached
    outcome = compiler.execute(case.text)
    if isinstance(outcome, str):
        raise Fault(f"JIT: {_gist(outcome)} with {_main_op(versions[0][1])}\n{outcome}")
    return "executed" if outcome else reached


def _compare(before, after, blame, exempt=()):
    comparison = compare_modules(before, after, calls=_CALLS, steps=_STEPS)
    if any(each.counterexample and each.name not in exempt for each in comparison._verdicts):
        raise Fault(f"{blame} {_main_op(before, after)}\n{comparison}")


def _with_new_convention(name, before, after):
    """The functions that reach one whose calling convention the pass changes, as MLIR's does."""
    functions, changed = after.find(func.Func), set()
    if "deallocation" in name:  # A caller owns what it gets, so that is no longer an argument.
        called = {op.callee for op in after.find(func.Call)}
        changed = {op for op in functions if op.sym_name in called and op.find(bufferization.Clone)}
    if name == "normalize-memrefs":  # It expects the code outside to be changed to match.
        types = {op.sym_name: op.function_type for op in before.find(func.Func)}
        outward = (op for op in functions if op.is_public or op.body.is_empty)
        changed = {op for op in outward if types.get(op.sym_name) != op.function_type}
    subjects = (Subject(op, SymbolTable(op.parent)) for op in functions if changed)
    return {each.function.sym_name for each in subjects if changed & {*each.ops}}


def _main_op(module, after=None):
    """A guess at the op to blame, which keeps faults apart: the last one that is gone `after`."""
    kept = {op.name for op in after.walk()} if after else set()
    names = (op.name for op in module.walk() if op.name not in kept)
    telling = [name for name in names if not re.search("return|yield|constant|^builtin", name)]
    return telling[-1] if telling else "a result"


def _compile(case, compiler, versions):
    """`versions` gets the input, and the output of each pass that changed it."""
    reached = "refused"
    try:
        with _time_limit(), reporting_to(lambda _: None):
            module = read(case.text)
            if "hlo." in case.text or "tm_tensor." in case.text:  # Their lowering checks them.
                pipelines.run("lower-foreign-ops", module.clone())
            reached = "verified"
            text = _check_round_trip(module, "the input")
            if _unrolls_slowly(module):
                return reached
            versions.append(("the input", module.clone()))
            for name in case.passes:
                before = text
                try:
                    text = _run(name, module, text)
                except _Revealed:  # It must have been undefined already.
                    versions.append((name, module.clone()))
                    raise
                if text != before:
                    versions.append((name, module.clone()))
            reached = "transformed"
            _run("lower-to-llvm", module, text)
            text = emit_llvm_ir(module)
    except (_TooLarge, _Revealed):
        return reached
    except LocatedError as error:
        has_places = "loc(" not in case.text and "strip-debuginfo" not in case.passes
        if error.diagnostic.location.place is None and has_places:
            raise Fault(f"no place for: {_gist(error.diagnostic.message)}\n{error}") from error
        str(error)  # Showing it must work too.
        return reached
    symbols = [op.sym_name for op in module.children() if isinstance(op, llvm.Func | llvm.Global)]
    complaint = compiler.complaint(text, symbols)
    if complaint is None:
        return "lowered"
    if complaint:
        raise Fault(f"LLVM: {_gist(complaint)}\n{complaint}")
    return "compiled"


def kind_of(error):
    """The same text for all the faults that probably have one cause."""
    if isinstance(error, Fault):
        return str(error).partition("\n")[0]
    frames = traceback.extract_tb(error.__traceback__)[-2:]
    places = (f"{Path(frame.filename).name}:{frame.name}" for frame in frames)
    return f"{type(error).__name__} in {' > '.join(places)}"


def reduced(case, kind, compiler):
    """The smallest case with the same kind of fault. One that does not verify stays as it is."""

    def is_same(text):
        try:
            check(Case(text, case.passes), compiler)
        except Exception as error:
            return kind_of(error) == kind
        return False

    try:
        reducer = Reducer(read(case.text), is_same, lambda progress: None)
        return Case(reducer.run(), case.passes) if is_same(reducer.text) else case
    except Exception:  # The fault may be the parser's or the printer's.
        return case


def _unrolls_slowly(module):
    """Such vectors are within the limits, and take seconds. Larger ones must be refused."""
    types = {value.type for op in module.walk() for value in op.operands + op.results}
    shapes = (type.shape for type in types if isinstance(type, VectorType))
    counts = (prod(part) for shape in shapes for part in (shape, shape[:-1]))
    return any(_MOST_LANES < count <= limits.VECTOR_ROWS for count in counts)


@contextmanager
def _verifying(step, module):
    """Watches each pass, also those inside a pipeline."""
    yield
    if len(module.walk()) > _MOST_OPS:
        raise _TooLarge
    if not isinstance(step.function, Pipeline):
        with _must_be_valid(f"the output of {step.name}"):
            verify(module)


def _run(name, module, before):
    pipelines.run(name, module, _verifying)
    return _check_round_trip(module, f"the output of {name}", before)


def _check_round_trip(module, what, checked=None):
    """Gives the generic form. If that is `checked`, there is no need to read it again."""
    generic = print_op(module, _GENERIC)
    for style in (Style(), _GENERIC) if generic != checked else ():
        text = generic if style.generic else print_op(module)
        with _must_be_valid(what):
            again = print_op(copy := read(text), style)
        if again != text and not _differ_only_in_sums(module, copy):
            lines = [*unified_diff(text.split("\n"), again.split("\n"), n=0)][3:]
            op = re.search(r"[a-z]+\.[a-z][\w.]*|$", lines[0])[0]
            raise Fault("\n".join([f"{op} changes when it is read again", what, *lines]))
        if again != text:
            _compare(module, copy, "reading it again changes")
    return generic


def _differ_only_in_sums(module, copy):
    """As in MLIR, `a + (b + c)` prints with no brackets, and `%j + %i` with no sign of which
    operand is first. So the reader regroups, sorts and merges the terms of an affine sum."""
    old, new = (print_op(each, _LOCAL).split("\n") for each in (module, copy))
    return len(old) == len(new) and all(map(_is_same_but_for_sums, old, new))


def _is_same_but_for_sums(old, new):
    if _SUM.search(old) and '"affine.' in old:  # Its operands may have changed with its map.
        return old.partition("(")[0] == new.partition("(")[0]
    # The line that ends an op's regions has a type for each of those operands.
    old, new = (_SUM.sub("", _INDEX_OPERANDS.sub("", line)) for line in (old, new))
    return old == new


@contextmanager
def _must_be_valid(what):
    try:
        yield
    except LocatedError as error:
        if error.diagnostic.message.startswith(_REVEALED):
            raise _Revealed from error
        raise Fault(f"invalid: {_gist(error.diagnostic.message)}\n{what}\n{error}") from error


def _gist(message):
    prefix = r"<string>:\d+:\d+: |^.*lowered program: (LLVM IR parsing error\n)?"
    return gist(re.sub(prefix, "", message))


@contextmanager
def _time_limit():
    def interrupt(_, frame):
        stack = traceback.extract_stack(frame)
        ours = max(at for at, entry in enumerate(stack[:-1]) if entry.filename == __file__)
        raise Fault(f"too slow: {stack[ours + 1].name}")

    before = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
