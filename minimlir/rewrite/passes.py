"""Passes, and the text of a pipeline: `builtin.module(cse,func.func(canonicalize{top-down=0}))`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import Any, Final, Literal, NamedTuple

from minimlir.ir import Error, Invalid, LocatedError, Op
from minimlir.ir.arguments import a
from minimlir.ir.diagnostics import listed, merging_remarks, suggestion
from minimlir.ir.location import Location
from minimlir.ir.registry import all_ops, find_op, load_dialect
from minimlir.ir.traits import ISOLATED
from minimlir.ir.upstream import explanation, unimplemented_options
from minimlir.plugins import load_installed

_OPTION = re.compile(r"""([^\s=]+)(?:=("[^"]*"|'[^']*'|\{[^}]*\}|\S*))?""")
_STEP = re.compile(r"\s*([\w.-]+)\s*(?:\{((?:[^{}]|\{[^{}]*\})*)\})?\s*")
_BOOLEANS = {"": True, "1": True, "true": True, "0": False, "false": False}
UNCHANGED: Final = "unchanged"
"""What a pass may return if it did nothing, so that the IR need not be verified again."""
Outcome = Literal["unchanged"] | None


def boolean(text: str) -> bool:
    """The value of a flag or an option. One that is named with no value is true."""
    if text.lower() not in _BOOLEANS:
        raise ValueError(text)
    return _BOOLEANS[text.lower()]


class PipelineError(Error):
    """The pipeline itself is wrong, whatever the input."""


def require_choice(option: str, value: str, choices: str) -> None:
    if value not in choices.split():
        raise PipelineError(f"'{option}' must be one of {listed(choices.split())}, not '{value}'")


class Pipeline:
    """Steps, each as `name`, `name{option=value}` or `name if [not] option`, and its options.

    An option whose default is None cannot be given as text, and has each step's own default.
    """

    def __init__(self, *steps: str, **options: Any) -> None:
        self.steps, self.options = steps, options
        for step in steps:
            if (name := step.partition(" if ")[2].removeprefix("not ")) and name not in options:
                raise PipelineError(f"the step '{step}' tests an option that its pipeline lacks")


def options_of(function: Callable[..., Outcome] | Pipeline) -> dict[str, Any]:
    """Every option that a pass takes, with its default or None."""
    if isinstance(function, Pipeline):
        return function.options
    code = function.__code__
    names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
    return dict.fromkeys(names) | (function.__kwdefaults__ or {})


def _defaults(function: Callable[..., Outcome] | Pipeline) -> dict[str, Any]:
    return {key: value for key, value in options_of(function).items() if value is not None}


class Pass(NamedTuple):
    """A pipeline, or a function of the op to run on whose keyword-only parameters are options.

    One that runs other passes takes the `runner` in the same way.
    """

    function: str | Callable[..., Outcome] | Pipeline
    """A function may be given as `module:name`, so that it is imported only if it runs."""
    summary: str = ""
    title: str = ""
    """What IR dumps and timings call it, if not its name in CamelCase and then `Pass`."""
    concerns: tuple[str, ...] = ()
    """How the names of the ops that it changes start, if it changes only some."""
    is_needed: Callable[[Op], bool] | None = None
    """The same as a question about the program, where names do not tell."""

    def load(self) -> Callable[..., Outcome] | Pipeline:
        return resolve_name(self.function) if isinstance(self.function, str) else self.function

    def defaults(self) -> dict[str, Any]:
        """The options that can be given as text."""
        return _defaults(self.load())


class Step(NamedTuple):
    name: str
    function: Callable[..., Outcome] | Pipeline
    options: dict[str, Any]
    title: str = ""
    loc: Location | None = None
    """Where it stands, if it is a step of a transform script."""


Watch = Callable[[Step, Op], AbstractContextManager[object]]
"""Gives the context in which a step runs: a pipeline, and then each of its steps within it."""


def unwatched(step: Step, op: Op) -> AbstractContextManager[object]:
    return nullcontext()


class Runner:
    """Runs one step, which may be a pipeline of `passes`."""

    def __init__(self, passes: Mapping[str, Pass], watch: Watch = unwatched) -> None:
        self.passes, self.watch = passes, watch
        self._names: set[str] = set()
        """Of the ops in the program. It is empty until asked for, and again after a change."""

    def run(self, step: Step, root: Op) -> Outcome:
        with self.watch(step, root):
            if isinstance(step.function, Pipeline):
                options = _defaults(step.function) | step.options
                with merging_remarks() if options.get("remarks") else nullcontext():
                    for text in step.function.steps:
                        self._run_if_needed(text, root, options)
                return None
            taken, given = options_of(step.function), step.options | {"runner": self}
            try:
                outcome = step.function(root, **{k: v for k, v in given.items() if k in taken})
            except Invalid as fault:  # It tried to build an op or a type that cannot exist.
                raise LocatedError(root.loc, f"{step.name}: {fault}") from fault
            if outcome != UNCHANGED:
                self._names.clear()
            return outcome

    def _run_if_needed(self, text: str, root: Op, options: dict[str, Any]) -> None:
        text, _, condition = text.partition(" if ")
        name, _, stated = text.removesuffix("}").partition("{")
        option = condition.removeprefix("not ")
        if condition and bool(options.get(option)) != (option == condition):
            return
        if concerns := self.passes[name].concerns:
            self._names = self._names or {op.name for op in root.walk()}
            if not any(each.startswith(concerns) for each in self._names):
                return
        if (is_needed := self.passes[name].is_needed) and not is_needed(root):
            return
        step = make_step(name, stated, self.passes)
        self.run(step._replace(options=options | step.options), root)


class Nested(NamedTuple):
    """Steps to run on each child op named `anchor`."""

    anchor: str
    steps: Sequence[Step | Nested]


def find_pass(name: str, passes: Mapping[str, Pass]) -> Pass:
    if name not in passes:
        load_installed()
    if name not in passes:
        raise PipelineError(f"unknown pass '{name}'{explanation('flags', name, passes)}")
    return passes[name]


def make_step(name: str, option_text: str, passes: Mapping[str, Pass]) -> Step:
    entry = find_pass(name, passes)
    defaults = {key.replace("_", "-"): value for key, value in entry.defaults().items()}
    options = {}
    for key, text in _OPTION.findall(option_text):
        text, parameter = text.strip("\"'{}"), key.replace("-", "_")
        if key not in defaults:
            _require_safe(name, key, text, defaults)
        elif parameter in options and isinstance(defaults[key], str):  # MLIR would join two lists.
            raise PipelineError(f"the option '{key}' is given twice")
        else:
            options[parameter] = _option_value(key, text, type(defaults[key]))
    camel_case = name.title().replace("-", "").replace("Llvm", "LLVM")
    return Step(name, entry.load(), options, entry.title or f"{camel_case}Pass")


def _option_value(key: str, text: str, kind: type) -> Any:
    try:
        return boolean(text) if kind is bool else kind(text)
    except ValueError:
        raise PipelineError(f"the option '{key}' needs {a(kind.__name__)}, not '{text}'") from None


def _require_safe(name: str, key: str, text: str, implemented: Iterable[str]) -> None:
    """Refuse an option that the pass lacks, unless it is MLIR's and the pass meets it anyway."""
    safe = unimplemented_options(name)
    if key not in safe:
        known = [*implemented, *safe]
        hint = suggestion(key, known) or f"; it takes {listed(known) or 'none'}"
        raise PipelineError(f"the pass '{name}' has no option '{key}'{hint}")
    if _option_value(key, text, type(safe[key][0])) not in safe[key]:
        values = " or ".join(f"'{value}'".lower() for value in safe[key])
        raise PipelineError(
            f"the pass '{name}' does not support {key}={text or 'true'}, only {values}"
        )


def _require_anchor(name: str, option_text: str | None) -> None:
    """Refuse an anchor whose passes could only be skipped. Unknown dialects may have any op."""
    if option_text:
        raise PipelineError(f"the anchor '{name}' takes no options")
    dialect, dot, _ = name.partition(".")
    if name == "any" or (dot and not load_dialect(dialect)):
        return
    if not (kind := find_op(name)):
        anchors = [each for each, op in all_ops().items() if op.traits & ISOLATED]
        hint = suggestion(name, anchors) or f"; the anchors are {listed(sorted(anchors))} and any"
        raise PipelineError(f"the anchor '{name}' is not an op{hint}")
    if not kind.traits & ISOLATED:
        raise PipelineError(f"'{name}' cannot be an anchor, since it is not isolated from above")


def parse_pipeline(text: str, passes: Mapping[str, Pass]) -> list[Step | Nested]:
    levels: list[list[Step | Nested]] = [[]]
    at = 0
    while text[at:].strip():
        if match := _STEP.match(text, at):
            at = match.end()
            if text.startswith("(", at):
                _require_anchor(match[1], match[2])
                levels[-1].append(Nested(match[1], steps := list[Step | Nested]()))
                levels.append(steps)
                at += 1
            else:
                levels[-1].append(make_step(match[1], match[2] or "", passes))
        elif text[at] == ")" and len(levels) > 1:
            levels.pop()
            at += 1
        elif text[at] == "," or text[at].isspace():
            at += 1
        else:
            raise PipelineError(f"cannot read the pipeline from '{text[at:]}'")
    if len(levels) > 1:
        raise PipelineError("the pipeline lacks a ')'")
    return levels[0]


def schedule(steps: Sequence[Step | Nested], root: Op) -> Iterator[tuple[Step, Op]]:
    """Each step with the op to run it on, found as late as possible."""
    for step in steps:
        if isinstance(step, Step):
            yield step, root
        elif step.anchor == root.name or (step.anchor == "any" and len(steps) == 1):
            for inner in step.steps:
                yield from _on_children(inner, root)
        else:
            yield from _on_children(step, root)


def _on_children(step: Step | Nested, op: Op) -> Iterator[tuple[Step, Op]]:
    if isinstance(step, Step):
        yield step, op
        return
    for child in list(op.children()):
        if child.name == step.anchor or (step.anchor == "any" and child.regions):
            for inner in step.steps:
                yield from _on_children(inner, child)
