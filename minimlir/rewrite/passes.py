"""Passes, and the text of a pipeline: `builtin.module(cse,func.func(canonicalize{top-down=0}))`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, Final, Literal, NamedTuple

from minimlir.ir import Error, Op
from minimlir.ir.diagnostics import listed, suggestion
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


class Pass(NamedTuple):
    """A function of the op to run on. Its keyword-only parameters are its options."""

    function: str | Callable[..., Outcome]
    """The function, or `module:name` so that it is imported only if it runs."""
    summary: str
    title: str = ""
    """What IR dumps and timings call it, if not its name in CamelCase and then `Pass`."""

    def load(self) -> Callable[..., Outcome]:
        if callable(self.function):
            return self.function
        function: Callable[..., Outcome] = resolve_name(self.function)
        return function


class Step(NamedTuple):
    name: str
    function: Callable[..., Outcome]
    options: dict[str, Any]
    title: str = ""


class Nested(NamedTuple):
    """Steps to run on each child op named `anchor`."""

    anchor: str
    steps: Sequence[Step | Nested]


def find_pass(name: str, passes: Mapping[str, Pass]) -> Pass:
    if name not in passes:
        load_installed()
    if name not in passes:
        raise PipelineError(f"unknown pass '{name}'{suggestion(name, passes)}")
    return passes[name]


def make_step(name: str, option_text: str, passes: Mapping[str, Pass]) -> Step:
    entry = find_pass(name, passes)
    function = entry.load()
    defaults = {key.replace("_", "-"): v for key, v in (function.__kwdefaults__ or {}).items()}
    options = {}
    for key, text in _OPTION.findall(option_text):
        if key not in defaults:
            known = suggestion(key, defaults) or f"; it takes {listed(defaults) or 'none'}"
            raise PipelineError(f"the pass '{name}' has no option '{key}'{known}")
        kind, text = type(defaults[key]), text.strip("\"'{}")
        try:
            options[key.replace("-", "_")] = boolean(text) if kind is bool else kind(text)
        except ValueError:
            raise PipelineError(
                f"the option '{key}' needs a {kind.__name__}, not '{text}'"
            ) from None
    camel_case = name.title().replace("-", "").replace("Llvm", "LLVM")
    return Step(name, function, options, entry.title or f"{camel_case}Pass")


def parse_pipeline(text: str, passes: Mapping[str, Pass]) -> list[Step | Nested]:
    levels: list[list[Step | Nested]] = [[]]
    at = 0
    while text[at:].strip():
        if match := _STEP.match(text, at):
            at = match.end()
            if text.startswith("(", at):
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
        elif step.anchor in (root.name, "any") and root.parent is None and len(steps) == 1:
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
