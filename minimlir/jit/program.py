"""A module from which machine code is made as calls need it, one variant at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from minimlir.dialects import llvm, memref
from minimlir.guard import compiling
from minimlir.ir import LocatedError, Op, SymbolTable, verify
from minimlir.ir.attributes import ArrayAttr, StringAttr, spell_symbol
from minimlir.ir.diagnostics import Diagnostic, report, reporting_to, suggestion
from minimlir.ir.symbols import defined_functions
from minimlir.ir.types import element_type
from minimlir.lowering import pipelines
from minimlir.lowering.analysis.cycles import natural_loops
from minimlir.lowering.analysis.flow import refers
from minimlir.lowering.builders.guards import as_assertions
from minimlir.lowering.checks.ops import CHARGE
from minimlir.lowering.convert.beside_c import rename_symbols
from minimlir.lowering.loops.canonical.specialize import Facts
from minimlir.lowering.loops.outlining import has_wide_signature
from minimlir.lowering.to_llvm.context import Fault
from minimlir.lowering.to_llvm.obstacles import require_lowerable
from minimlir.progress import stage

from .boundary.signature import Signature
from .boundary.thunks import ENTRY, entry_point
from .c_abi import C_INTERFACE, c_abi_mismatch
from .engine import LLVMModules, ObjectCode, compile_object, listings
from .extract import (
    ALLOCATORS,
    SymbolGraph,
    bytes_of_global,
    defines_variable,
    export_variables,
    holds_memrefs,
    is_variable,
)
from .host import abilities_of, host
from .loader import LoadedCode
from .runtime import faults, threads
from .runtime.functions import FUNCTIONS
from .runtime.heap import Globals, Heap
from .runtime.native import address_of, support_code
from .runtime.symbols import Symbols, find_symbol
from .stored import cached, fingerprint
from .translation import translate
from .unsupported import check_for_process
from .weights import Weights

if TYPE_CHECKING:
    from .profile import Clocks

_C_HEAP = ALLOCATORS | {"calloc", "realloc"}
_MOST_OPERANDS = 320
"""A call of 64 memrefs of rank 1 has so many."""


class Options(NamedTuple):
    """Pickles hold these by position, so a new one goes last and has a default."""

    opt_level: int = 3
    threads: int | None = None
    checked: bool = False
    fastmath: bool = False

    @property
    def optimizes(self) -> bool:
        return self.opt_level >= 2


@dataclass(frozen=True)
class Inspection:
    """What the compiler made of a function, for some arguments."""

    mlir: str = field(repr=False)
    """After minimlir's optimisations, and before the lowering."""
    llvm: str = field(repr=False)
    """After LLVM's optimisations."""
    assembly: str = field(repr=False)
    remarks: tuple[str, ...]
    """Why each tensor was copied; what was done to each loop nest, or what prevented it."""
    schedule: str = field(repr=False)
    """The decisions as a transform script, which `compile` takes as its `schedule`."""


class Program:
    """`module` must not change, nor hold ops of plug-ins, whose code its fingerprint would miss.

    Code lasts as long as this, since a variable may point to it.
    """

    @stage("optimising tensors")
    def __init__(
        self, module: Op, options: Options, libraries: Sequence[Symbols] = (), polls: bool = True
    ) -> None:
        """Without `polls`, Python's signal handlers wait for a call to end."""
        self._key, self._polls = (fingerprint(module), options, polls), polls
        self._tensor_remarks: list[Diagnostic] = []
        given, module = module, module.clone()
        if not options.checked:
            pipelines.run("insert-guards", module)  # While ops still work on whole arrays.
        self._script = script = pipelines.take_script(module)
        self.functions = defined_functions(module.clone() if script else given)
        """With the types that their callers see, which a script may have changed."""
        self.specializes = options.optimizes and not (script and script.versions)
        if pipelines.has_tensors(module):
            with reporting_to(self._tensor_remarks.append):
                pipelines.run(
                    "bufferize",
                    module,
                    optimizes=options.optimizes and not options.checked,
                    checked=options.checked,
                    fuse_tensors=not script or script.fuse_tensors,
                    remarks=True,
                    **abilities_of(host())._asdict(),
                )
        self.graph, self.options, self._libraries = SymbolGraph(module), options, libraries
        self.checks, self._compiled_graph = None, self.graph
        if options.checked:
            from .runtime.checks import Checks  # Only now, since its passes are slow to load.

            self.checks = Checks(module)
            self._compiled_graph = SymbolGraph(self.checks.module)
        self._loaded: list[LoadedCode] = []
        self._weights = Weights(self.graph)
        symbols = self.graph.symbols
        defined = [name for name, op in symbols.items() if defines_variable(op)]
        self._variables = {  # Under names that any linker takes.
            name: symbols.unused_name(f"minimlir.variable.{number}")
            for number, name in enumerate(defined)
        }
        self.frees_for_itself = not _C_HEAP.isdisjoint(symbols)
        """Whether it names C's allocator, so that its buffers may be freed out of our sight."""
        malloc = defined_functions(module).get("malloc")
        self.defines_allocator = bool(malloc and llvm.PTR in malloc.props["function_type"].results)

    def check(self, functions: list[str]) -> None:
        """Raise now if the module plainly cannot be lowered, or `functions` cannot be linked."""
        require_lowerable(self.graph.module)
        self._resolve(self.graph.imports(functions))

    @compiling
    @stage("generating code")
    def compile(
        self, signature: Signature, facts: Mapping[int, Facts], clocks: Clocks | None = None
    ) -> faults.Kernel:
        """Compile and load the variant that has these facts, or take it from the cache."""
        timing = {"schedules": clocks.schedules, "timed": clocks.timed} if clocks else {}

        def make() -> ObjectCode:
            modules, found = self._lower(self.optimized(signature, facts, **timing), signature)
            code = compile_object(modules, self.options.opt_level)
            return code._replace(faults=self._numbered(found))

        code = make() if clocks else cached((self._key, signature.name, [*facts.items()]), make)
        ops = self.graph.module.walk() if code.faults else []
        shared = self._storage if {*self._variables.values()} & {*code.imports} else {}
        shared = shared | {name: at for name in code.imports if (at := self._weights.address(name))}
        shared |= {name: address_of(f) for name, f in clocks.symbols.items()} if clocks else {}
        imports = self._resolve(name for name in code.imports if name not in shared)
        shares_memory = self._shares_memory(signature)
        if shares_memory:
            _ = self.heap  # Now, under the lock, so that threads agree on one.
        is_guarded = shares_memory or not faults.FOR_KERNELS.isdisjoint(imports)
        may_print = not (ALLOCATORS | threads.SYMBOLS | faults.FOR_KERNELS).issuperset(imports)
        if is_guarded and not self.frees_for_itself:
            imports |= {c: faults.runtime().address(ours) for c, ours in faults.ALLOCATOR.items()}
        return faults.Kernel(
            self._load(code, imports | shared).address(ENTRY),
            faults.runtime().address(faults.CALL) if is_guarded else 0,
            [(ops[number].loc, message) for number, message in code.faults],
            may_print,
            shares_memory,
        )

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
            facts=facts if self.specializes else {},
            optimizes=self.options.optimizes,
            checked=self.options.checked,
            shares_memory=self._shares_memory(signature),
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
        rename_symbols(part, by_address := self._variables | self._weights.renamed)
        verify(part)  # LLVM may compile what is invalid, to code that is wrong.
        pipelines.run(
            "jit-lower",
            part,
            faults=found,
            guards=not self.options.checked,
            polls=self._polls,
            optimizes=self.options.optimizes,
        )
        export_variables(part, by_address.values(), define=False)
        faults.unwind_after_exceptions(part)
        callee = function.props["sym_name"]  # It may have made way for a function of C's.
        is_wide = has_wide_signature(signature.function)
        if is_wide:
            _leave_glue_unoptimized(part, SymbolTable(part)[callee])
        return _translate(part, [ENTRY], "\n" + entry_point(signature, callee, is_wide)), found

    def uses_roots(self, signature: Signature) -> bool:
        """Whether the function can reach a global that holds memrefs."""
        return any(map(holds_memrefs, self.graph.reached_from([signature.name])))

    def _shares_memory(self, signature: Signature) -> bool:
        """Whether the function's buffers can reach a check, a global or a Python callable."""
        stubs = (
            op.props["function_type"]
            for op in self.graph.reached_from([signature.name])
            if op.props.get("sym_name", "").startswith(faults.STUB)
        )
        has_arrays = any(refers(type) for each in stubs for type in (*each.inputs, *each.results))
        return self.options.checked or has_arrays or self.uses_roots(signature)

    @cached_property
    @compiling
    def globals(self) -> Globals:
        found = {
            op: range(address, address + bytes_of_global(op))
            for name, op in self.graph.symbols.items()
            if isinstance(op, memref.Global) and is_variable(op)
            if (address := self._address_of_variable(name))
        }
        roots = {op: memory for op, memory in found.items() if holds_memrefs(op)}
        is_nested = any(refers(element_type(op.type.element)) for op in roots)
        return Globals([*found.values()], [*roots.values()], is_nested)

    @cached_property
    def heap(self) -> Heap:
        return Heap(self.globals)

    def _address_of_variable(self, name: str) -> int | None:
        linked = self._variables.get(name)
        return self._storage[linked] if linked else find_symbol(name, self._libraries)

    @cached_property
    def _storage(self) -> dict[str, int]:
        """The address of each global that is linked by address: one copy for all variants."""
        names = [*self._variables.values()]

        def make() -> ObjectCode:
            part = self.graph.extract(*self._variables)
            rename_symbols(part, self._variables)
            pipelines.run("make-way-for-libm", part)
            pipelines.run("lower-to-llvm", part)
            export_variables(part, names, define=True)
            return compile_object(_translate(part, names), opt_level=0)

        code = cached((self._key, "variables"), make)
        loaded = self._load(code, self._resolve(code.imports))
        return {name: loaded.address(name) for name in names}

    def _load(self, code: ObjectCode, imports: Mapping[str, int]) -> LoadedCode:
        self._loaded.append(loaded := LoadedCode(code, imports))
        return loaded

    def _numbered(self, found: Sequence[Fault]) -> tuple[tuple[int, str], ...]:
        ops = self.graph.module.walk() if found else []
        numbers = {op.loc.place: number for number, op in enumerate(ops)}
        return tuple((numbers.get(location.place, 0), message) for location, message in found)

    def _resolve(self, names: Iterable[str]) -> dict[str, int]:
        of_checks = self.checks.symbols if self.checks else {}
        return {
            name: of_checks.get(name)
            or threads.find_symbol(name, self.options.threads)
            or self._find_external(name)
            or self._missing(name)
            for name in names
        }

    def _find_external(self, name: str) -> int | None:
        address = find_symbol(name, self._libraries)
        # A Python callable's stub is made from MLIR, and so is a function that has a wrapper.
        is_from_mlir = name.startswith(faults.STUB) or find_symbol(
            C_INTERFACE + name, self._libraries
        )
        op = self._declaration(name) if address and not is_from_mlir else None
        if op and (reason := c_abi_mismatch(op, host(), abilities_of(host()).vector_bits)):
            symbol = spell_symbol(op.props["sym_name"])
            raise LocatedError(op.loc, f"{symbol} cannot be an external function: {reason}")
        return address

    def _declaration(self, name: str) -> Op | None:
        symbols = self.graph.symbols
        return symbols.get(name) or symbols.get(name.removeprefix(C_INTERFACE))

    def _missing(self, name: str) -> NoReturn:
        hint = suggestion(name, FUNCTIONS)
        if C_INTERFACE + name in FUNCTIONS:
            hint = "; declare it with 'attributes {llvm.emit_c_interface}'"
        message = f"{spell_symbol(name)} is not defined here, in the runtime or in a loaded library"
        raise LocatedError((self._declaration(name) or self.graph.module).loc, message + hint)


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
