"""Compares a call that is too long for the interpreter, as checked and unoptimised machine code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minimlir.dialects import cf, func, memref, vector
from minimlir.interpreter import AssertionFailed, Stop, TooLong, Undefined, Unspecified, Unsupported
from minimlir.interpreter.math import libm_function
from minimlir.interpreter.memory import MemRef
from minimlir.interpreter.tolerance import inexact_float
from minimlir.interpreter.values import Array
from minimlir.ir import F64, Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.types import AnyMemRefType, AnyTensorType, element_type
from minimlir.syntax.printer import Style, print_op

from .arrays import buffers_of, contents_of, from_python, to_python
from .child import Child, Crashed
from .differences import argument_names, spell_cell, value_differences
from .execute import NUMBERS, WORDS, Fault, Observations, execute, variables
from .perturb import POISON_FLAGS, Perturbation, is_inexact
from .subject import Subject

_PLAIN = Perturbation()
_SLOWDOWN, _GRACE = 20, 10
"""The second program never ends if it takes this many times as long, and these seconds more."""
_SAFETY = 4
"""A few perturbed runs may underestimate the error by this factor."""


class _Program:
    def __init__(self, subject: Subject, child: Child) -> None:
        assert subject.function.parent
        self.subject, self.module, self.child = subject, subject.function.parent, child

    @cached_property
    def text(self) -> str:
        return print_op(self.module, Style(generic=True))

    def call(
        self,
        inputs: Sequence[Any],
        seconds: float,
        how: Perturbation = _PLAIN,
        checked: bool = True,
    ) -> Observations | Stop:
        function, buffers = self.subject.function, buffers_of(inputs)
        try:
            pairs = zip(inputs, function.function_type.inputs, strict=True)
            values = [to_python(value, type, buffers) for value, type in pairs]
            data = [contents_of(each).data for each in buffers]
            request = self.text, function.sym_name, how, checked and not any(how), values, data
            found = self.child.run(seconds, execute, *request)
        except (TypeError, ValueError) as error:
            found = Fault(str(error))
        except Crashed as crash:
            if crash.timed_out and crash.was_running:
                return _Endless(f"is still running after {seconds:.0f} s").at(function)
            if crash.was_running:
                return Undefined(f"its machine code crashes ({crash.cause})").at(function)
            found = Fault("it takes too long to compile" if crash.timed_out else crash.cause)
        if not isinstance(found, Fault):
            return found
        if found.position is None:
            return _refusal(found.message).at(function)
        op = self.module.walk()[found.position] if found.position else function
        return (AssertionFailed if isinstance(op, cf.Assert) else Undefined)(found.message).at(op)


class _Endless(TooLong):
    pass


def _refusal(reason: str) -> TooLong:
    return TooLong(f"is too long to interpret, and cannot run as machine code: {reason}")


def why_not_compiled(subject: Subject) -> Stop | None:
    """Only the interpreter can model an external symbol. Machine code would call the real one."""
    for op in subject.ops:
        if isinstance(op, func.Func) and op.body.is_empty:
            name = op.sym_name.removeprefix("_mlir_ciface_")
            if not (_prints(name) or libm_function(name, op.function_type)):
                return _refusal(f"{spell_symbol(op.sym_name)} is external").at(subject.function)
        elif op.name in ("llvm.func", "llvm.call", "llvm.inline_asm", "llvm.call_intrinsic"):
            return Unsupported().at(op)
    return None


def _prints(name: str) -> bool:
    """Whether it is named as one of the runner utilities that print, unlike C's `printf`."""
    return name.startswith("print") and name[5:6].isupper()


class Compiled:
    """Two versions of a function, which a child process runs."""

    def __init__(self, before: Subject, after: Subject, child: Child) -> None:
        self.before, self.after = _Program(before, child), _Program(after, child)
        self.child = child
        self.is_inexact = any(map(is_inexact, before.ops))

    def judge(self, inputs: Sequence[Any], seconds: float) -> str | Stop | None:
        """A difference, or the reason to skip the call. `seconds` limits the first program."""
        start = self.child.seconds
        if isinstance(expected := self.before.call(inputs, seconds), Stop):
            return expected
        seconds = _GRACE + _SLOWDOWN * (self.child.seconds - start)
        found, fault = self.after.call(inputs, seconds), None
        if isinstance(found, Undefined) and _is_checked_strictly(found.op):
            fault, found = found, self.after.call(inputs, seconds, checked=False)
        expectation = _Expectation(self, inputs, expected, seconds)
        outcome = expectation.judge(found)
        if fault:
            return f"it now stops:\n{fault.located()}" if isinstance(outcome, str) else fault
        if outcome or not self.after.subject.is_parallel:
            return outcome
        backwards = self.after.call(inputs, seconds, Perturbation(backwards="unless atomic"))
        if isinstance(outcome := expectation.judge(backwards), str):
            return f"with parallel loops run backwards, {outcome}"
        return outcome

    def perturbations(self) -> Iterator[Perturbation]:
        """Gives the perturbations that could change the first program's outcome."""
        ops = self.before.subject.ops
        results = (result.type for op in ops for result in op.results)
        if any(isinstance(type, AnyTensorType) for type in results) or any(
            isinstance(op, memref.Allocation) for op in ops
        ):
            yield from (Perturbation(fill=85), Perturbation(fill=-86))
        if self.before.subject.is_parallel or self.after.subject.is_parallel:
            yield Perturbation(backwards="all")
        yield from (Perturbation(noise=seed) for seed in range(1, 5) if self.is_inexact)

    def observables(self, inputs: Sequence[Any]) -> dict[str | int, Type | None]:
        """Gives what the two programs must agree on, each with its element type."""
        old, new = (each.subject.function.function_type for each in (self.before, self.after))
        found: dict[str | int, Type | None] = {WORDS: None, NUMBERS: F64}
        found |= {f"result {n}": element_type(type) for n, type in enumerate(old.results)}
        for value, *types in zip(inputs, old.inputs, new.inputs, strict=True):
            if all(isinstance(type, AnyMemRefType) for type in types):
                found[buffers_of(inputs).index(value.buffer)] = value.element
        kept = {op.sym_name for op in variables(self.after.module)}
        ops = (op for op in variables(self.before.module) if op.sym_name in kept)
        return found | {spell_symbol(op.sym_name): op.type.element for op in ops}


def _is_checked_strictly(op: Op | None) -> bool:
    """Checked code refuses an unused invalid view, and a vector that runs on into the next row."""
    return isinstance(op, memref.Alias) or (isinstance(op, vector.Access) and len(op.indices) > 1)


class _Expectation:
    """What the first program gave. It is perturbed only as far as a difference calls for it."""

    def __init__(
        self, pair: Compiled, inputs: Sequence[Any], values: Observations, seconds: float
    ) -> None:
        self.pair, self.inputs, self.values, self.seconds = pair, inputs, values, seconds
        self.types = pair.observables(inputs)
        self.untried = pair.perturbations()
        self.tolerance = dict.fromkeys(values, 0.0)
        self.unconstrained = {key: np.zeros(each.shape, bool) for key, each in values.items()}
        """The elements that may hold anything."""
        if any(
            POISON_FLAGS & (op.props.get("fastmath") or {*()}) for op in pair.before.subject.ops
        ):
            for key in (key for key, each in values.items() if _is_float(each)):
                self.unconstrained[key] |= ~np.isfinite(_widened(values[key]))  # It may be poison.

    def judge(self, found: Observations | Stop) -> str | Stop | None:
        if isinstance(found, Stop):
            if isinstance(found, _Endless):
                return f"it no longer ends:\n{found.located()}"
            return found if isinstance(found, TooLong) else f"it now stops:\n{found.located()}"
        function = self.pair.before.subject.function
        while difference := next(self._differences(found), None):
            if not (how := next(self.untried, None)):
                return difference
            if isinstance(other := self.pair.before.call(self.inputs, self.seconds, how), TooLong):
                return other
            if isinstance(other, Stop) or any(
                other[key].shape != self.values[key].shape for key in self.types
            ):
                return Unspecified("takes another path when it is perturbed").at(function)
            for key in self.types:
                self._widen_tolerance(key, other[key], is_elementwise=bool(how.fill))
        if np.inf in self.tolerance.values():
            return Unspecified("depends on rounding or on the order of iterations").at(function)
        return None

    def _widen_tolerance(self, key: str | int, other: Array, is_elementwise: bool) -> None:
        """Allows another outcome. Few runs say little of one element, so an array has one bound."""
        own = self.values[key]
        changed = ~(self._agrees(key, other, 0.0) | self.unconstrained[key])
        if is_elementwise or not changed.any():
            self.unconstrained[key] |= changed
        elif _is_float(own):
            with np.errstate(all="ignore"):
                sizes, errors = abs(_widened(own)), abs(_widened(own) - _widened(other))
            self.unconstrained[key] |= changed & ~np.isfinite(errors)
            bound = _SAFETY * float(
                np.max(errors, where=changed & ~self.unconstrained[key], initial=0)
            )
            largest = np.max(sizes, where=np.isfinite(sizes) & ~self.unconstrained[key], initial=0)
            self.tolerance[key] = max(self.tolerance[key], bound if bound <= largest else np.inf)
        else:
            self.tolerance[key] = np.inf

    def _agrees(self, key: str | int, other: Array, tolerance: float) -> Array:
        own = self.values[key]
        if not _is_float(own):
            return np.asarray(own == other)
        old, new = _widened(own), _widened(other)
        agrees = np.ones(own.shape, bool)
        for x, y in (old.real, new.real), (old.imag, new.imag):
            with np.errstate(all="ignore"):
                # A printed float has six digits, of which the last may round the other way.
                slack = tolerance + (key == NUMBERS and self.pair.is_inexact) * 1e-5 * (
                    x % 1 > 0
                ) * abs(x)
                is_close = abs(x - y) < slack
            is_same = (x == y) & (self.pair.is_inexact | (np.signbit(x) == np.signbit(y)))
            agrees &= is_same | is_close | (np.isnan(x) & np.isnan(y))
        return agrees

    def _differences(self, found: Observations) -> Iterator[str]:
        for key, type in self.types.items():
            old, new, tolerance = self.values[key], found[key], self.tolerance[key]
            if old.shape != new.shape:
                yield f"{key} had the shape [{listed(old.shape)}], and now [{listed(new.shape)}]"
                continue
            wrong = ~(self._agrees(key, new, tolerance) | self.unconstrained[key])
            if tolerance == np.inf or not wrong.any():
                continue
            at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            what = self._spell(key, at)
            if type is None:
                yield f"{what} was {old[at]!r}, and is now {new[at]!r}"
                continue
            first, second = (from_python(each.item(*at), type) for each in (old, new))
            first = (
                inexact_float(first, tolerance) if tolerance and isinstance(first, float) else first
            )
            yield next(value_differences(what, first, second, type), f"{what} differs")

    def _spell(self, key: str | int, at: tuple[int, ...]) -> str:
        if isinstance(key, str):
            return f"{key}[{listed(at)}]" if at else key
        buffer, names = (
            buffers_of(self.inputs)[key],
            argument_names(self.pair.before.subject.function),
        )
        pairs = zip(names, self.inputs, strict=True)
        name, value = next((n, x) for n, x in pairs if isinstance(x, MemRef) and x.buffer is buffer)
        return spell_cell(name, value, *at)


def _is_float(array: Array) -> bool:
    return array.dtype.kind not in "biuO"


def _widened(array: Array) -> Array:
    return array.astype(complex if array.dtype.kind == "c" else float)
