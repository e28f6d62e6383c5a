"""Runs the tensor passes on a module once, and the rest of the passes for each variant."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from minimlir.dialects import func, llvm, memref
from minimlir.guard import compiling
from minimlir.ir import Builder, LocatedError, Op, SymbolTable, verify
from minimlir.ir.attributes import ArrayAttr, StringAttr
from minimlir.ir.diagnostics import Diagnostic, report, reporting_to
from minimlir.ir.symbols import defined_functions
from minimlir.ir.types import element_type
from minimlir.lowering import pipelines
from minimlir.lowering.analysis.cycles import natural_loops
from minimlir.lowering.analysis.facts import ELSEWHERE, Facts, Summary
from minimlir.lowering.analysis.flow import refers
from minimlir.lowering.analysis.summaries import summarize
from minimlir.lowering.builders.guards import as_assertions
from minimlir.lowering.checks.ops import CHARGE
from minimlir.lowering.convert.beside_c import rename_symbols
from minimlir.lowering.loops.canonical.specialize import reaches_only_arguments
from minimlir.lowering.loops.outlining import has_wide_signature
from minimlir.lowering.to_llvm.interface import Fault
from minimlir.lowering.to_llvm.obstacles import require_lowerable
from minimlir.progress import stage

from . import extract, perf
from .boundary.signature import ENTRY, Signature
from .boundary.thunks import entry_point
from .c_abi import ALLOCATORS, C_INTERFACE, is_public
from .c_mismatch import c_abi_mismatch
from .engine import LLVMModules, ObjectCode, compile_object, listings
from .host import abilities_of, host
from .outline import Behavior, Inspection, Options, Outline
from .runtime import faults
from .runtime.functions import FUNCTIONS, READERS
from .runtime.native import support_code
from .runtime.symbols import find_symbol
from .translation import translate
from .unsupported import check_for_process
from .weights import place_weights

_C_HEAP = ALLOCATORS | {"calloc", "realloc"}
_OF_CHECKS = {f"minimlir.check.{name}" for name in ("track", "release", "enter", "leave", "find")}
_LARGE_WEIGHTS, _MANY_OPS = 1 << 20, 1000
_MOST_OPERANDS = 320
"""A call of 64 memrefs of rank 1 has so many."""


class Compiler:
    @stage("optimising tensors")
    def __init__(self, module: Op, options: Options, polls: bool) -> None:
        self.options, self._polls = options, polls
        self._tensor_remarks: list[Diagnostic] = []
        self._given, module = module, module.clone()
        if not options.checked:
            pipelines.run("insert-guards", module)  # While ops still work on whole arrays.
        self._script = script = pipelines.take_script(module)
        self.functions = defined_functions(module.clone() if script else self._given)
        """With the types that their callers see, which a script may have changed."""
        if pipelines.has_tensors(module):
            with reporting_to(self._tensor_remarks.append):
                pipelines.run(
                    "bufferize",
                    module,
                    optimizes=options.optimizes and not options.checked,
                    checked=options.checked,
                    fuse_tensors=not script or script.fuse_tensors,
                    fastmath=options.fastmath,
                    remarks=True,
                    **abilities_of(host())._asdict(),
                )
        self.graph = self._compiled_graph = extract.SymbolGraph(module)
        self.outline, self.checks = self._outline(), None
        size = sum(len(blob.data) for blob in self.outline.weights.values())
        self.is_large = size > _LARGE_WEIGHTS or len(module.walk()) > _MANY_OPS
        if options.checked:
            from .runtime.checks import Checks  # Only now, since its passes are slow to load.

            self.checks = Checks(module)
            self._compiled_graph = extract.SymbolGraph(self.checks.module)

    def _outline(self) -> Outline:
        symbols, signatures = self.graph.symbols, dict[str, Signature]()
        for name, op in self.functions.items():
            # Others may call a function that Python cannot. It is an error only to ask for it.
            with suppress(LocatedError):
                signatures |= {name: Signature(op)} if is_public(op) else {}
        self._renamed, weights = place_weights(self.graph)
        defined = [name for name, op in symbols.items() if extract.defines_variable(op)]
        malloc = defined_functions(self.graph.module).get("malloc")
        abi = host(), abilities_of(host()).vector_bits
        return Outline(
            {name: is_public(op) for name, op in self.functions.items()},
            signatures,
            self.options.optimizes and not (self._script and self._script.versions),
            not _C_HEAP.isdisjoint(symbols),
            bool(malloc and llvm.PTR in malloc.props["function_type"].results),
            {name: symbols.unused_name(f"minimlir.variable.{n}") for n, name in enumerate(defined)},
            weights,
            {name: why for name, op in symbols.items() if (why := c_abi_mismatch(op, *abi))},
        )

    def behavior(self, name: str) -> Behavior:
        reached, summary = self.graph.reached_from([name]), _summarize(self.graph.symbols[name])
        uses_roots = any(map(extract.holds_memrefs, reached))
        functions = defined_functions(self.graph.module).values()
        writes = uses_roots and any(_summarize(each).written & ELSEWHERE for each in functions)
        is_alone = self.outline.specializes and reaches_only_arguments(summary, reached)
        return Behavior(summary, is_alone, uses_roots, writes, self._shares_memory(reached))

    def _shares_memory(self, reached: list[Op]) -> bool:
        stubs = (
            op.props["function_type"]
            for op in reached
            if op.props.get("sym_name", "").startswith(faults.STUB)
        )
        has_arrays = any(refers(type) for each in stubs for type in (*each.inputs, *each.results))
        return self.options.checked or has_arrays or any(map(extract.holds_memrefs, reached))

    def imports(self) -> list[str]:
        """What the linker must find for Python's calls. Raises if the module cannot be lowered."""
        require_lowerable(self.graph.module)
        return [*self.graph.imports(self.outline.signatures)]

    def variables(self) -> Iterator[tuple[str, int, bool, bool]]:
        """The name and size of each, whether it holds memrefs, and whether those hold more."""
        for name, op in self.graph.symbols.items():
            if isinstance(op, memref.Global) and not op.is_constant:
                is_root = extract.holds_memrefs(op)
                nests = is_root and refers(element_type(op.type.element))
                yield name, extract.bytes_of_global(op), is_root, nests

    def storage(self) -> ObjectCode:
        """Code that defines the variables."""
        part = self.graph.extract(*self.outline.variables)
        rename_symbols(part, self.outline.variables)
        pipelines.run("make-way-for-libm", part)
        pipelines.run("lower-to-llvm", part)
        extract.export_variables(part, names := [*self.outline.variables.values()], define=True)
        return compile_object(_translate(part, names), opt_level=0)

    def code(self, signature: Signature, facts: Mapping[int, Facts], **reports: Any) -> ObjectCode:
        modules, found = self._lower(self.optimized(signature, facts, **reports), signature)
        code = compile_object(modules, self.options.opt_level)
        ops = self._given.walk() if found else []
        numbers = {op.loc.place: number for number, op in enumerate(ops)}
        return code._replace(faults=tuple((numbers.get(at.place, 0), text) for at, text in found))

    @stage("optimising loops")
    def optimized(self, signature: Signature, facts: Mapping[int, Facts], **reports: Any) -> Op:
        """Extract the function with all that it uses, and optimise it for these facts.

        The `reports` are options of the optimiser: `remarks`, `schedules` and `timed`.
        """
        remarks, script = reports.get("remarks"), self._script
        part = self._compiled_graph.extract(signature.name)
        places = {op.loc for op in part.walk()} if remarks else ()
        for remark in self._tensor_remarks:
            if remark.location in places:
                report(remark)
        pipelines.run(
            "jit-optimize",
            part,
            entry=signature.name,
            facts=facts if self.outline.specializes else {},
            optimizes=self.options.optimizes,
            checked=self.options.checked,
            shares_memory=self._shares_memory(self.graph.reached_from([signature.name])),
            fastmath=self.options.fastmath or bool(script and script.fastmath),
            threads=self.options.threads != 1,
            is_timed="timed" in reports,
            **reports,
            script=script and script.decisions(part),
            versions=bool(script and script.versions),
            **abilities_of(host())._asdict(),
        )
        return part

    @compiling
    def inspect(self, signature: Signature, facts: Mapping[int, Facts]) -> Inspection:
        """Compile a variant, and keep its text at each stage."""
        from minimlir.lowering.schedule.scripts import script_of  # Only this needs the dialect.

        remarks: list[Diagnostic] = []
        schedules: list[Any] = []
        with reporting_to(remarks.append):
            part = self.optimized(signature, facts, remarks=True, schedules=schedules)
        as_assertions(shown := part.clone())
        mlir = str(shown)
        texts = listings(self._lower(part, signature)[0], self.options.opt_level)
        options = {"versions": False} | ({"fastmath": True} if self.options.fastmath else {})
        schedule = self._script.text if self._script else str(script_of(schedules, options))
        return Inspection(mlir, *texts, tuple(map(str, remarks)), schedule)

    def _lower(self, part: Op, signature: Signature) -> tuple[LLVMModules, list[Fault]]:
        function, found = SymbolTable(part)[signature.name], list[Fault]()
        rename_symbols(part, by_address := {**self.outline.variables, **self._renamed})
        verify(part)  # LLVM may compile what is invalid, to code that is wrong.
        pipelines.run(
            "jit-lower",
            part,
            faults=found,
            guards=not self.options.checked,
            polls=self._polls,
            optimizes=self.options.optimizes,
        )
        extract.export_variables(part, by_address.values(), define=False)
        _unwind_after_exceptions(part)
        callee = function.props["sym_name"]  # It may have made way for a function of C's.
        is_wide = has_wide_signature(given := self.functions[signature.name])
        if is_wide:
            _leave_glue_unoptimized(part, SymbolTable(part)[callee])
        thunk = entry_point(signature, given, callee, is_wide)
        modules = _translate(part, [ENTRY], "\n" + thunk)
        if perf.is_wanted():
            named = [(ENTRY, given), *((op.sym_name, op) for op in part.find(llvm.Func))]
            modules = modules._replace(labels=tuple((x, perf.label(op)) for x, op in named))
        return modules, found


def _summarize(function: Op) -> Summary:
    if not isinstance(function, func.Func):  # No other function has memrefs.
        return Summary()
    return summarize(function, {name.removeprefix(C_INTERFACE) for name in READERS} | {*READERS})


def _unwind_after_exceptions(lowered: Op) -> None:
    """After each call of a function that is written in Python, end the call if it has raised."""
    symbols = SymbolTable(lowered)
    declared = (name for name, op in symbols.items() if op.regions and op.regions[0].is_empty)
    in_python = {
        name
        for name in declared
        if name in FUNCTIONS or name in _OF_CHECKS or name.startswith(faults.STUB)
    }
    if in_python:
        symbols.add(llvm.Func(faults.UNWIND, llvm.FuncType(llvm.VOID, ())))
    for call in lowered.find(llvm.Call):
        if call.callee in in_python:
            Builder().move_after(call).add(llvm.Call(faults.UNWIND, [], returns=()))


def _leave_glue_unoptimized(lowered: Op, entry: Op) -> None:
    """Marks the entry `optnone`, and the functions that pass its arrays on, unless they have loops.

    LLVM takes time that is quadratic in their guards and their arguments, and gains nothing.
    """
    for function in lowered.find(llvm.Func):
        calls = function.find(llvm.Call)
        is_glue = function is entry or any(len(call.operands) > _MOST_OPERANDS for call in calls)
        has_wishes = function.passthrough or function.always_inline
        if is_glue and not has_wishes and not natural_loops(function.regions[0]):
            function.no_inline, function.passthrough = True, ArrayAttr((StringAttr("optnone"),))


def _translate(lowered: Op, exports: list[str], thunk: str = "") -> LLVMModules:
    check_for_process(lowered, lambda name: find_symbol(name, ()))
    for op in lowered.children():
        if isinstance(op, llvm.Global) and op.is_declaration:  # It may lie far from the code.
            op.dso_local, op.visibility = False, "default"
    modules = translate(lowered, host(), exports, thunk)
    if CHARGE in SymbolTable(lowered):
        modules.texts.append(support_code("budget"))
    return modules
