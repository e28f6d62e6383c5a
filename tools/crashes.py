"""Says which pass has crashed, and writes a file that repeats the crash."""

from __future__ import annotations

import shlex
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from minimlir import plugins
from minimlir.ir import Error, Op
from minimlir.lowering.pipelines import PASSES
from minimlir.rewrite.passes import Pipeline, Step, options_of
from minimlir.syntax.printer import print_op

from .common import is_of_nested_attributes, write_output

FLAG = "--mlir-pass-pipeline-crash-reproducer"


class Crashed(Error):
    """A pass has raised an exception that is no diagnostic."""


class Reproducer:
    def __init__(self, flags: Namespace) -> None:
        self.path: str | None = flags.mlir_pass_pipeline_crash_reproducer
        self.flags = [f"--load={path}" for path in plugins.loaded]
        self.flags += ["--allow-unregistered-dialect"] * flags.allow_unregistered_dialect

    @contextmanager
    def around(self, step: Step, op: Op) -> Iterator[None]:
        """The innermost step that a user can run is the one that gets written."""
        pipeline = _pipeline(step, op) if self.path else None
        text = print_op([op, *op.ancestors()][-1]) if pipeline else ""
        try:
            try:
                yield
            except (Error, MemoryError, OSError):
                raise
            except Exception as fault:
                if is_of_nested_attributes(fault):
                    raise
                traceback.print_exc()
                advice = "" if self.path else f"; {FLAG}=FILE writes the IR before it"
                cause = traceback.format_exception_only(fault)[-1].strip()
                raise Crashed(f"the pass '{step.name}' crashed with {cause}{advice}") from None
        except Error:
            if pipeline and self.path:
                words = ["minimlir-opt", self.path, *self.flags, f"--pass-pipeline={pipeline}"]
                comment = shlex.join(words).replace("\n", "\n// ")
                write_output(self.path, f"// {comment}\n{text}\n")
                print(f"to repeat it: {shlex.join(words)}", file=sys.stderr)
                self.path = None
            raise


def _pipeline(step: Step, op: Op) -> str | None:
    """The text that runs this step alone, if there is any."""
    if step.name not in PASSES:
        return None
    defaults, taken = PASSES[step.name].defaults(), options_of(step.function)
    given = {k: v for k, v in step.options.items() if k in taken and v != defaults.get(k)}
    if not isinstance(step.function, Pipeline) and not given.keys() <= defaults.keys():
        return None
    options = " ".join(f'{k.replace("_", "-")}="{v}"' for k, v in given.items() if k in defaults)
    text = f"{step.name}{{{options}}}" if options else step.name
    for anchor in (op, *op.ancestors()):
        text = f"{anchor.name}({text})"
    return text
