"""`--transform-interpreter`, and the passes that load and write scripts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minimlir.dialects.transform.base import ANY_OP
from minimlir.dialects.transform.control import NamedSequence, Yield
from minimlir.ir import Builder, FunctionType, LocatedError, Op, StringAttr, verify
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.symbols import defined_functions
from minimlir.rewrite.passes import Runner, make_step
from minimlir.syntax.parser import parse_source
from minimlir.syntax.weights import read_source

from .apply import Schedule
from .decisions import Decisions, write
from .interpreter import Interpreter
from .ops import core, layout, loops, tiling, vectors  # noqa: F401 (they register their ops)
from .placement import MAIN, detach, holding, scripts_in


def preload_library(root: Op, *, transform_library_paths: str = "") -> None:
    """Reads files, or folders of them, whose named sequences the interpreter may then use."""
    library = vars(root).setdefault("transform_library", [])
    for path in map(Path, filter(None, transform_library_paths.split(","))):
        for file in sorted(path.glob("*.mlir")) if path.is_dir() else [path]:
            verify(module := parse_source(read_source(file)))
            library += scripts_in(module)


def interpret(
    root: Op,
    *,
    runner: Runner,
    entry_point: str = MAIN,
    debug_payload_root_tag: str = "",
    debug_bind_trailing_args: str = "",
    disable_expensive_checks: bool = False,  # They are cheap here, so they stay on.
) -> None:
    payload, run = root, Interpreter(root, runner, _sequences(root))
    if debug_payload_root_tag:
        tag = StringAttr(debug_payload_root_tag)
        tagged = [op for op in root.walk() if op.attrs.get("transform.target_tag") is tag]
        if len(tagged) != 1:
            raise LocatedError(root.loc, f"{len(tagged)} ops have the transform.target_tag {tag}")
        (payload,) = tagged
    names = filter(None, debug_bind_trailing_args.split(","))
    trailing = [[op for op in payload.walk_inside_out() if op.name == name] for name in names]
    with _set_aside(scripts_in(root)):
        run.call(root, entry_point, [[payload], *trailing])
    run.promises.test(root, is_all_called=False)


def _sequences(root: Op) -> Callable[[Op, str], Op]:
    """What finds a named sequence: in the module of the op that uses it, or else anywhere."""
    known = (*scripts_in(root), *vars(root).get("transform_library", ()))
    homes = {
        op: op.parent for op in known if isinstance(op, NamedSequence) and not op.body.is_empty
    }

    def find(user: Op, name: str) -> Op:
        if not (found := [op for op in homes if op.sym_name == name]):
            hint = suggestion(name, [op.sym_name for op in homes])
            raise LocatedError(user.loc, f"no named sequence {spell_symbol(name)} is defined{hint}")
        caller = user.enclosing(NamedSequence)
        return next((op for op in found if caller and homes[op] is homes[caller]), found[0])

    return find


class Script:
    """A compiled program's script. Its last step may be decisions, which wait for the optimiser."""

    def __init__(self, module: Op, runner: Runner) -> None:
        """Takes the script out of the module, and applies its other steps."""
        self._runner, self._sequences = runner, _sequences(module)
        self.text = str(holding(op.clone() for op in scripts_in(module)))
        run = Interpreter(module, runner, self._sequences)
        run.deferred = []
        for script in scripts_in(module):
            detach(script)
        run.call(module, MAIN, [[module]])
        run.promises.test(module, is_all_called=True)
        verify(module)
        self._last = run.deferred.pop() if run.deferred else None
        text = self._last.options if self._last else "fuse-tensors=false"
        stated = make_step("optimize", text, runner.passes).options
        self.fuse_tensors: bool = stated.get("fuse_tensors", True)
        self.versions: bool = bool(self._last) and stated.get("versions", True)
        """Whether it counts on a test at each function's entry, in place of a caller's facts."""
        self.fastmath: bool = stated.get("fastmath", False)
        self._functions = [*defined_functions(module)]

    def decisions(self, part: Op) -> Decisions:
        """For one run of the optimiser on this part of the module."""
        present = defined_functions(part)
        absent = (name for name in self._functions if name not in present)
        return Decisions(self._last, Interpreter(part, self._runner, self._sequences), absent)


def script_of(schedules: Iterable[Schedule], options: Mapping[str, Any]) -> Op:
    """A module whose script makes these decisions again."""
    module = holding([main := NamedSequence(MAIN, FunctionType((ANY_OP,), ()))])
    b = Builder()
    b.build_block(main.body, [ANY_OP], lambda root: write(b, root, schedules, options), Yield)
    return module


@contextmanager
def _set_aside(scripts: list[Op]) -> Iterator[None]:
    """Takes the scripts out of the program, so that no step meets them."""
    blocks = [script.block for script in scripts]
    for script in scripts:
        script.detach()
    try:
        yield
    finally:
        for script, block in zip(scripts, blocks, strict=True):
            block.append(script)
