"""A module from which machine code is made as calls need it, one variant at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from minimlir.guard import compiling
from minimlir.ir import LocatedError, Op
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import Diagnostic, reporting_to, suggestion
from minimlir.lowering import pipelines
from minimlir.lowering.optimize.specialize import Facts
from minimlir.lowering.to_llvm.obstacles import require_lowerable

from . import stages
from .boundary.signature import Signature
from .c_abi import require_c_agrees
from .engine import ObjectCode, compile_object, listings
from .executable import Executable
from .exports import C_INTERFACE, STUB
from .extract import Parts, defines_variable
from .host import abilities_of, host
from .loader import LoadedCode
from .runtime import Symbols, find_symbol, threads
from .runtime.faults import Site
from .runtime.functions import FUNCTIONS
from .stored import Compiled, cached, fingerprint

if TYPE_CHECKING:
    from .runtime.checks import Checks


class Options(NamedTuple):
    opt_level: int = 3
    threads: int | None = None
    checked: bool = False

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
    """What was done to each loop nest, or what prevented it."""


def _checks(module: Op) -> Checks:
    from .runtime.checks import Checks  # Unchecked programs need not wait for its passes to load.

    return Checks(module)


class Program:
    """`module` must not change, nor hold ops of plug-ins, whose code its fingerprint would miss.

    Code lasts as long as this, since a variable may point to it.
    """

    def __init__(self, module: Op, options: Options, libraries: Sequence[Symbols] = ()) -> None:
        self.parts, self.options, self._libraries = Parts(module), options, libraries
        self.checks = _checks(module) if options.checked else None
        self._compiled_parts = Parts(self.checks.module) if self.checks else self.parts
        self._fingerprint = fingerprint(module)
        self._loaded: list[LoadedCode] = []
        symbols = self.parts.symbols
        defined = [name for name, op in symbols.items() if defines_variable(op)]
        self._variables = {
            name: symbols.unused_name(f"minimlir.variable.{number}")
            for number, name in enumerate(defined)
        }

    def check(self, functions: list[str]) -> None:
        """Raise now if the module plainly cannot be lowered, or `functions` cannot be linked."""
        require_lowerable(self.parts.module)
        self._resolve(self.parts.imports(functions))

    @compiling()
    def compile(self, signature: Signature, facts: Mapping[int, Facts]) -> Executable:
        def make() -> Compiled:
            part = self.optimized(signature, facts)
            units, sites = stages.lower_variant(part, signature, self._variables)
            return Compiled(compile_object(units, self.options.opt_level), self._numbered(sites))

        key = self._fingerprint, self.options, signature.name, [*facts.items()]
        code, numbered = cached(key, make)
        ops = self.parts.module.walk() if numbered else []
        sites = [(ops[number].loc, message) for number, message in numbered]
        shared = self._storage if {*self._variables.values()} & {*code.imports} else {}
        imports = self._resolve(name for name in code.imports if name not in shared)
        return Executable(self._load(code, imports | shared), imports, sites)

    def optimized(
        self, signature: Signature, facts: Mapping[int, Facts], remarks: bool = False
    ) -> Op:
        roots = self.checks.roots if self.checks else ()
        part = self._compiled_parts.extract(signature.name, *roots)
        pipelines.run(
            "jit-optimize",
            part,
            entry=signature.name,
            facts=facts if self.options.optimizes else {},
            optimizes=self.options.optimizes,
            checked=self.options.checked,
            threads=self.options.threads != 1,
            remarks=remarks,
            **abilities_of(host())._asdict(),
        )
        return part

    @compiling()
    def inspect(self, signature: Signature, facts: Mapping[int, Facts]) -> Inspection:
        remarks: list[Diagnostic] = []
        with reporting_to(remarks.append):
            part = self.optimized(signature, facts, remarks=True)
        mlir = str(part)
        units = stages.lower_variant(part, signature, self._variables).units
        return Inspection(mlir, *listings(units, self.options.opt_level), tuple(map(str, remarks)))

    @cached_property
    def _storage(self) -> dict[str, int]:
        """The address of the one copy of each variable, which all variants share."""

        def make() -> Compiled:
            units = stages.lower_variables(self.parts.extract(*self._variables), self._variables)
            return Compiled(compile_object(units, opt_level=0))

        code = cached((self._fingerprint, "variables"), make).code
        loaded = self._load(code, self._resolve(code.imports))
        return {name: loaded.address(name) for name in self._variables.values()}

    def _load(self, code: ObjectCode, imports: Mapping[str, int]) -> LoadedCode:
        self._loaded.append(loaded := LoadedCode(code, imports))
        return loaded

    def _numbered(self, sites: Sequence[Site]) -> tuple[tuple[int, str], ...]:
        ops = self.parts.module.walk() if sites else []
        numbers = {op.loc.place: number for number, op in enumerate(ops)}
        return tuple((numbers.get(location.place, 0), message) for location, message in sites)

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
        # A Python callable's stub is made from MLIR, and so is a function that has a twin.
        is_from_mlir = name.startswith(STUB) or find_symbol(C_INTERFACE + name, self._libraries)
        if address and not is_from_mlir:
            require_c_agrees(self._declaration(name), host(), abilities_of(host()).vector_bits)
        return address

    def _declaration(self, name: str) -> Op | None:
        symbols = self.parts.symbols
        return symbols.get(name) or symbols.get(name.removeprefix(C_INTERFACE))

    def _missing(self, name: str) -> NoReturn:
        hint = suggestion(name, FUNCTIONS)
        if C_INTERFACE + name in FUNCTIONS:
            hint = "; declare it with 'attributes {llvm.emit_c_interface}'"
        message = f"{spell_symbol(name)} is not defined here, in the runtime or in a loaded library"
        raise LocatedError((self._declaration(name) or self.parts.module).loc, message + hint)
