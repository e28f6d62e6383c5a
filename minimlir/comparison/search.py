"""Tries calls until one shows a difference or the steps run out."""

from __future__ import annotations

from collections import Counter
from textwrap import indent

from minimlir.dialects import affine, func, memref, scf
from minimlir.interpreter import AssertionFailed, Stop, TooLong, Undefined, Unspecified, Unsupported
from minimlir.interpreter.values import Poison
from minimlir.ir import Op, SymbolTable, Type
from minimlir.ir.types import AnyMemRefType, AnyTensorType
from minimlir.lowering.convert.plugin_ops import lower_plugin_ops

from .choices import Choices, shrink
from .differences import argument_names, differences
from .numbers import Numbers, constants_in
from .report import Comparison, Verdict, spell_arguments
from .trial import Trial

CALLS = 200
STEPS = 1_000_000
"""For each function. A step is about one op on one element."""
_SHORT_CALL = 20_000
_METADATA_QUERIES = memref.ExtractStridedMetadata, memref.ExtractAlignedPointerAsIndex, memref.Dim
_PARALLEL = affine.Parallel, scf.Parallel, scf.Forall
_ATOMICS = memref.AtomicRMW, memref.GenericAtomicRMW
_SKIP_REASONS = {
    Undefined: "undefined",
    AssertionFailed: "undefined",
    Unspecified: "nondeterministic",
    TooLong: "too long",
    Unsupported: "unsupported",
}


def compare_modules(
    before: Op,
    after: Op,
    seed: int = 0,
    calls: int = CALLS,
    steps: int = STEPS,
    only: str | None = None,
) -> Comparison:
    """`calls` and `steps` are the most for each function. `only` names the one to try."""
    before, after = before.clone(), after.clone()
    for module in before, after:
        lower_plugin_ops(module, partial=True)
    numbers, verdicts = Numbers(constants_in(before, after)), []
    pending = [(before, after)]
    for old_module, new_module in pending:
        symbols = SymbolTable(new_module)
        kinds = [{*map(type, module.walk())} for module in (old_module, new_module)]
        inner = ([op for op in m.children() if op.name == m.name] for m in (old_module, new_module))
        pending += zip(*inner, strict=False)
        for old in old_module.children():
            if isinstance(old, func.Func) and old.is_public and only in (None, old.sym_name):
                new = symbols.get(old.sym_name)
                if isinstance(new, func.Func) and _have_compatible_types(old, new):
                    verdicts.append(_Search(old, new, kinds, numbers, steps).run(seed, calls))
                else:
                    verdicts.append(Verdict(old.sym_name, remark=_why_incompatible(new)))
    return Comparison(verdicts)


def _have_compatible_types(old: func.Func, new: func.Func) -> bool:
    """A layout may change, and a tensor may become a memref."""

    def outline(type: Type) -> object:
        if isinstance(type, AnyMemRefType | AnyTensorType):
            return getattr(type, "shape", None), type.element
        return type

    first, second = (
        [[*map(outline, types)] for types in (f.function_type.inputs, f.function_type.results)]
        for f in (old, new)
    )
    return first == second and not new.body.is_empty


def _why_incompatible(new: Op | None) -> str:
    if isinstance(new, func.Func) and not new.body.is_empty:
        return f"its type is now {new.function_type}"
    return f"it is now an '{new.name}' that cannot be run" if new else "it is gone"


class _Search:
    def __init__(
        self,
        before: func.Func,
        after: func.Func,
        kinds: list[set[type[Op]]],
        numbers: Numbers,
        steps: int,
    ) -> None:
        """`kinds` are those of the ops in each function's module."""
        self.before, self.after, self.numbers = before, after, numbers
        self.steps_left = self.call_limit = steps
        self.was_parallel = not kinds[0].isdisjoint(_PARALLEL)
        # Atomics are there because the order may vary.
        self.is_parallel = not kinds[1].isdisjoint(_PARALLEL) and kinds[1].isdisjoint(_ATOMICS)

    def run(self, seed: int, calls: int) -> Verdict:
        name, compared, longest = self.before.sym_name, 0, 0
        skipped: list[Stop] = []
        for number in range(calls):
            # The first call is small, and may take all the steps, since fixed shapes may need them.
            choices = Choices((seed, number), {("distribution",): 0} if number < 4 else {})
            outcome = self.judge(choices)
            if isinstance(outcome, str):
                return Verdict(name, compared, self.counterexample(choices))
            if isinstance(outcome, Stop):
                skipped.append(outcome)
            else:
                compared, longest = compared + 1, max(longest, outcome)
            self.call_limit = max(_SHORT_CALL, 2 * longest)
            if self.steps_left < 0 or choices.made.keys() == {("distribution",)}:
                break
        return Verdict(name, compared, remark=_why_skipped(skipped, bool(compared)))

    def trial(self, function: func.Func, choices: Choices, limit: int, backwards: bool) -> Trial:
        trial = Trial(function, choices, self.numbers, limit)
        trial.is_standard, trial.runs_backwards = function is self.before, backwards
        trial.attempt([self.before, self.after])
        self.steps_left -= trial.steps
        return trial

    def judge(self, choices: Choices) -> str | Stop | int:
        """A difference, or the reason why there is no telling, or else how many steps it took."""
        before = self.trial(self.before, choices, self.call_limit, False)
        if before.stop and not before.is_defined:
            return before.stop
        limit = 20 * before.steps + 5 * _SHORT_CALL  # Vectors and expanded ops take many steps.
        after = self.trial(self.after, choices, limit, False)
        if isinstance(after.stop, TooLong | Unsupported):
            return after.stop
        if after.stop and before.has_bad_view and _is_due_to_a_bad_view(after.stop, before):
            return after.stop

        def order_mattered() -> bool:
            return any(differences(before, self.trial(self.before, choices, limit, True)))

        if difference := next(differences(before, after), None):
            if not (self.was_parallel and order_mattered()):
                return difference
            race = Unspecified("depends on the order of a parallel loop's iterations")
            race.op = self.before
            return race
        if self.is_parallel:  # If the order did not matter before, it must not now.
            backwards = self.trial(self.after, choices, limit, True)
            difference = next(differences(before, backwards), None)
            if difference and not order_mattered():
                return f"with parallel loops run backwards, {difference}"
        return before.steps

    def counterexample(self, choices: Choices) -> str:
        found = {choices: self.judge(choices)}
        self.steps_left = STEPS

        def still_fails(simpler: Choices) -> bool:
            found[simpler] = self.judge(simpler) if self.steps_left > 0 else 0
            return isinstance(found[simpler], str)

        choices = shrink(choices, still_fails)
        fresh = Trial(self.before, choices, self.numbers, float("inf"))
        values = fresh.generator.for_call(self.before, [self.before, self.after])
        lines = [*spell_arguments(argument_names(fresh), values, self.before.function_type.inputs)]
        return f"{' on' * bool(lines)}:\n" + indent("\n".join([*lines, str(found[choices])]), "  ")


def _is_due_to_a_bad_view(stop: Stop, before: Trial) -> bool:
    """A check may refuse such a view though nothing uses it, its sizes may be asked for early,
    and it may be copied for the caller."""
    is_returned = any(isinstance(each, Poison) for each in before.results)
    is_copied = is_returned and isinstance(stop, Undefined)
    return isinstance(stop, AssertionFailed) or isinstance(stop.op, _METADATA_QUERIES) or is_copied


def _why_skipped(stops: list[Stop], are_some_compared: bool) -> str:
    kinds = Counter(_SKIP_REASONS[type(stop)] for stop in stops)
    if are_some_compared:
        return ", ".join(
            f"{number} more {'was' if number == 1 else 'were'} {kind}"
            for kind, number in kinds.items()
        )
    if not stops:
        return "no call was made"
    return f"every call was {' or '.join(kinds)}, as here:\n{indent(str(stops[0].located()), '  ')}"
