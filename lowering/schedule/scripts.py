"""`--transform-interpreter`, and the passes that load and erase scripts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minimlir.dialects.builtin import Module
from minimlir.dialects.transform.control import NamedSequence
from minimlir.ir import LocatedError, Op, StringAttr, verify
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.location import Source
from minimlir.rewrite.passes import Runner
from minimlir.syntax.parser import parse_source

from .interpreter import Interpreter
from .ops import core, layout, loops, tiling, vectors  # noqa: F401 (they register their ops)

MAIN = "__transform_main"


def scripts_in(root: Op) -> list[Op]:
    """The outermost transform ops in a module, and in the modules that it holds."""
    return [
        script
        for op in root.children()
        if isinstance(op, Module) or op.name.startswith("transform.")
        for script in (scripts_in(op) if isinstance(op, Module) else [op])
    ]


def erase_schedule(root: Op) -> None:
    for script in scripts_in(root):
        module = script.parent
        script.erase()
        if module and module is not root and not any(module.children()):
            module.erase()


def preload_library(root: Op, *, transform_library_paths: str = "") -> None:
    """Reads files, or folders of them, whose named sequences the interpreter may then use."""
    library = vars(root).setdefault("transform_library", [])
    for path in map(Path, filter(None, transform_library_paths.split(","))):
        for file in sorted(path.glob("*.mlir")) if path.is_dir() else [path]:
            verify(module := parse_source(Source.read(file)))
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
    scripts, payload = scripts_in(root), root
    known = [op for op in (*scripts, *vars(root).get("transform_library", ())) if op.regions]
    homes = {op: op.parent for op in known}

    def find(user: Op, name: str) -> Op:
        """The definition in the user's own module, or else the first."""
        defined = [op for op in known if isinstance(op, NamedSequence) and not op.body.is_empty]
        callers = [op for op in (user, *user.ancestors()) if op in homes]
        found = [op for op in defined if op.sym_name == name]
        if not found:
            hint = suggestion(name, [op.sym_name for op in defined])
            raise LocatedError(user.loc, f"no named sequence {spell_symbol(name)} is defined{hint}")
        return next((op for op in found if callers and homes[op] is homes[callers[0]]), found[0])

    if debug_payload_root_tag:
        tag = StringAttr(debug_payload_root_tag)
        tagged = [op for op in root.walk() if op.attrs.get("transform.target_tag") is tag]
        if len(tagged) != 1:
            raise LocatedError(root.loc, f"{len(tagged)} ops have the transform.target_tag {tag}")
        (payload,) = tagged
    names = filter(None, debug_bind_trailing_args.split(","))
    trailing = [[op for op in payload.walk_inside_out() if op.name == name] for name in names]
    entry = find(root, entry_point).regions[0].entry
    with _set_aside(scripts):
        Interpreter(root, runner, find).run(entry, [[payload], *trailing])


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
