"""Loads a module's machine code as calls need it, one variant at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from minimlir.guard import compiling
from minimlir.ir import LocatedError, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.location import Location
from minimlir.lowering.analysis.facts import Facts
from minimlir.progress import stage

from . import perf
from .boundary.signature import ENTRY, Signature
from .c_abi import ALLOCATORS, C_INTERFACE
from .engine import ObjectCode
from .outline import Behavior
from .outline import Options as Options  # Pickles name it here.
from .runtime import faults, threads
from .runtime.functions import FUNCTIONS
from .runtime.heap import Globals, Heap
from .runtime.loader import LoadedCode
from .runtime.native import address_of
from .runtime.symbols import Symbols, find_symbol
from .stored import cached, cached_products, caching_products, fingerprint

if TYPE_CHECKING:
    from .compiler import Compiler
    from .profile import Clocks

T = TypeVar("T")


class Program:
    """`module()` must not change, nor hold ops of plug-ins, whose code its fingerprint would miss.

    Code lasts as long as this, since a variable may point to it.
    """

    def __init__(
        self,
        module: Callable[[], Op],
        options: Options,
        libraries: Sequence[Symbols] = (),
        polls: bool = True,
        products: dict[object, Any] | None = None,
    ) -> None:
        """Without `polls`, Python's signal handlers wait for a call to end."""
        self._module, self.options, self._polls, self._libraries = module, options, polls, libraries
        self._key = products["key"] if products else (fingerprint(module()), options, polls)
        self.products = products or cached_products(self._key) or {"key": self._key}
        """All that the compiler has given. It is loaded and run only for what is not here."""
        self._is_new = "outline" not in self.products and self.compiler.is_large
        self.outline = self._product("outline", lambda: self.compiler.outline)
        self._weights = {name: blob.aligned() for name, blob in self.outline.weights.items()}
        self.checks = self.compiler.checks if options.checked else None
        self._loaded: list[LoadedCode] = []

    @cached_property
    def compiler(self) -> Compiler:
        from .compiler import Compiler

        return Compiler(self._module(), self.options, self._polls)

    @compiling
    def _product(self, key: object, make: Callable[[], T]) -> T:
        if key not in self.products:
            self.products[key] = make()
        product: T = self.products[key]
        return product

    def check(self) -> None:
        """Raise now if the module plainly cannot be lowered, or its functions cannot be linked."""
        self._resolve(self._product("imports", lambda: self.compiler.imports()))

    def behavior(self, name: str) -> Behavior:
        return self._product(("behavior", name), lambda: self.compiler.behavior(name))

    def _code(self, key: object, make: Callable[[], ObjectCode]) -> ObjectCode:
        return self._product(key, lambda: cached((self._key, key), make))

    @compiling
    @stage("generating code")
    def compile(
        self, signature: Signature, facts: Mapping[int, Facts], clocks: Clocks | None = None
    ) -> faults.Kernel:
        """Load the variant that has these facts. It is compiled unless it is stored somewhere."""
        if clocks:
            timing = {"schedules": clocks.schedules, "timed": clocks.timed}
            code = self.compiler.code(signature, facts, **timing)
        else:
            key = ("code", signature.name, perf.is_wanted(), *facts.items())
            with caching_products(self._key, self.products) if self._is_new else nullcontext():
                self._is_new = False
                code = self._code(key, lambda: self.compiler.code(signature, facts))
        found = self._product(code.faults, lambda: self._located(code) if code.faults else [])
        weights, names = self._weights, {*code.imports}
        shared = self._storage if names & {*self.outline.variables.values()} else {}
        shared = shared | {x: np.asarray(weights[x].data).ctypes.data for x in names & {*weights}}
        shared |= {name: address_of(f) for name, f in clocks.symbols.items()} if clocks else {}
        imports = self._resolve(name for name in code.imports if name not in shared)
        shares_memory = self.behavior(signature.name).shares_memory
        if shares_memory:
            _ = self.heap  # Now, under the lock, so that threads agree on one.
        is_guarded = shares_memory or not faults.FOR_KERNELS.isdisjoint(imports)
        may_print = not (ALLOCATORS | threads.SYMBOLS | faults.FOR_KERNELS).issuperset(imports)
        if is_guarded and not self.outline.frees_for_itself:
            imports |= {c: faults.runtime().address(ours) for c, ours in faults.ALLOCATOR.items()}
        return faults.Kernel(
            self._load(code, imports | shared).address(ENTRY),
            faults.runtime().address(faults.CALL) if is_guarded else 0,
            found,
            may_print,
            shares_memory,
        )

    def _located(self, code: ObjectCode) -> list[tuple[Location, str]]:
        ops = self._module().walk()
        return [(ops[number].loc, message) for number, message in code.faults]

    @cached_property
    @compiling
    def globals(self) -> Globals:
        found, roots, is_nested = [], [], False
        variables = self._product("sizes", lambda: [*self.compiler.variables()])
        for name, size, is_root, nests in variables:
            linked = self.outline.variables.get(name)
            if address := self._storage[linked] if linked else find_symbol(name, self._libraries):
                found.append(range(address, address + size))
                roots += found[-1:] * is_root
                is_nested |= nests
        return Globals(found, roots, is_nested)

    @cached_property
    def heap(self) -> Heap:
        return Heap(self.globals)

    @cached_property
    def _storage(self) -> dict[str, int]:
        """The address of each global that is linked by address: one copy for all variants."""
        code = self._code("variables", lambda: self.compiler.storage())
        loaded = self._load(code, self._resolve(code.imports))
        return {name: loaded.address(name) for name in self.outline.variables.values()}

    def _load(self, code: ObjectCode, imports: Mapping[str, int]) -> LoadedCode:
        self._loaded.append(loaded := LoadedCode(code, imports))
        if code.labels:
            perf.announce(code, loaded)
        return loaded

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
        known = self.outline.mismatches
        declared = name if name in known else name.removeprefix(C_INTERFACE)
        if address and not is_from_mlir and declared in known:
            message = f"{spell_symbol(declared)} cannot be an external function: {known[declared]}"
            raise LocatedError(self._declaration(declared).loc, message)
        return address

    def _missing(self, name: str) -> NoReturn:
        hint = suggestion(name, FUNCTIONS)
        if C_INTERFACE + name in FUNCTIONS:
            hint = "; declare it with 'attributes {llvm.emit_c_interface}'"
        message = f"{spell_symbol(name)} is not defined here, in the runtime or in a loaded library"
        raise LocatedError(self._declaration(name).loc, message + hint)

    def _declaration(self, name: str) -> Op:
        symbols = SymbolTable(module := self._module())
        return symbols.get(name) or symbols.get(name.removeprefix(C_INTERFACE)) or module
