"""minimlir-opt: parse, run passes, print."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from minimlir.ir import LocatedError, Op, verify
from minimlir.ir.diagnostics import report, reporting_to
from minimlir.ir.location import Source
from minimlir.ir.registry import DIALECTS, PLUGIN_DIALECTS
from minimlir.lowering.pipelines import PASSES, STEPS
from minimlir.rewrite.passes import UNCHANGED, Pipeline, Runner, Step, schedule
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op

from .common import DIFFERS, program, read_source, write_output
from .crashes import Reproducer
from .expectations import Expectations
from .instruments import Differs, Dumps, Judge, Timer, status_of
from .opt_flags import pipeline_of, read_flags

Span = tuple[int, int]


@program
def main() -> int:
    flags = read_flags()
    if flags.show_dialects:
        print(f"Available Dialects: {','.join(sorted({*DIALECTS, *PLUGIN_DIALECTS}))}")
    elif flags.list_passes:
        print("\n".join(f"  --{name:<35}{entry.summary}" for name, entry in PASSES.items()))
    else:
        return _Driver(flags).run(read_source(flags.file))
    return 0


class _Driver:
    def __init__(self, flags: Namespace) -> None:
        self.flags, self.steps, self.timer = flags, pipeline_of(flags), Timer()
        self.style = Style(
            flags.mlir_print_op_generic,
            flags.mlir_print_debuginfo,
            flags.mlir_print_local_scope,
            most_elements=flags.mlir_elide_elementsattrs_if_larger,
            longest_resource=flags.mlir_elide_resource_strings_if_larger,
        )
        self.dumps = Dumps(
            STEPS if flags.mlir_print_ir_before_all else flags.mlir_print_ir_before,
            STEPS if flags.mlir_print_ir_after_all else flags.mlir_print_ir_after,
            flags.mlir_print_ir_after_change,
            flags.mlir_print_ir_after_failure,
            self.style,
        )
        self.status, self.judges, self.reproducer = 0, list[Judge](), Reproducer(flags)

    def run(self, source: Source) -> int:
        flags = self.flags
        held: list[str] = []
        # Some passes print too, so standard output takes each part as soon as it is ready.
        emit = (lambda text: write_output("-", text)) if flags.output == "-" else held.append
        process = self._check if flags.verify_diagnostics else self._transform
        for span in source.split(flags.split_input_file):
            if span[0]:
                emit(f"{flags.output_split_marker}\n")
            try:
                emit(process(source, span))
            except LocatedError as error:
                report(error.diagnostic)
                self.status = max(self.status, DIFFERS if isinstance(error, Differs) else 1)
        if held and not self.status:
            write_output(flags.output, "".join(held))
        if flags.mlir_timing:
            print(self.timer.report(), file=sys.stderr)
        return self.status or status_of(self.judges)

    def _check(self, source: Source, span: Span) -> str:
        expected = Expectations(source, span, self.flags.verify_diagnostics == "only-expected")
        text = ""
        try:
            with reporting_to(expected.check):
                text = self._transform(source, span)
        except LocatedError as error:
            expected.check(error.diagnostic)
        for failure in expected.failures():
            report(failure)
            self.status = 1
        return text

    def _transform(self, source: Source, span: Span) -> str:
        with self.timer.phase("Parser"):
            module = parse_source(source, span, self.flags.allow_unregistered_dialect)
            verify(module)
        if self.flags.verify_roundtrip:
            _verify_round_trip(module)
        self.judges.append(judge := Judge())
        watch = partial(self._watching, judge)
        for step, op in schedule(self.steps, module):
            try:
                with self.reproducer.around(step, op):  # Also for invalid IR.
                    outcome = Runner(STEPS, watch).run(step, op)
                    if self.flags.verify_each and outcome != UNCHANGED:
                        with self.timer.phase("Verifier"):
                            verify(op)
            except LocatedError:
                self.dumps.failed(step, op)
                raise
        with self.timer.phase("Output"):
            return print_op(module, self.style) + "\n"

    @contextmanager
    def _watching(self, judge: Judge, step: Step, op: Op) -> Iterator[None]:
        """A pipeline is compared and timed by its steps alone."""
        is_single = not isinstance(step.function, Pipeline)
        with ExitStack() as contexts:
            if is_single and self.flags.compare_each:
                contexts.enter_context(judge.around(step, op))
            contexts.enter_context(self.dumps.around(step, op))
            contexts.enter_context(self.reproducer.around(step, op))
            if is_single:
                contexts.enter_context(self.timer.phase(step.title))
            yield


def _verify_round_trip(module: Op) -> None:
    generic = print_op(module, Style(generic=True))
    for form, text in ("generic", generic), ("custom", print_op(module)):
        again = parse_source(Source(text, f"<{form} form>"), allow_unregistered=True)
        if print_op(again, Style(generic=True)) != generic:
            raise module.error(f"changes when its {form} form is printed and parsed again")
