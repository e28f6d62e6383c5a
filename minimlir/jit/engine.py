"""LLVM IR to object code, and object code into this process."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, NamedTuple

import llvmlite
import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager

from minimlir.ir import Error

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
llvm.initialize_native_asmparser()
if sys.platform == "linux":
    # LLVM calls these for what the CPU lacks: math functions, f16, i128 division, powi.
    llvm.load_library_permanently("libm.so.6")
    llvm.load_library_permanently("libgcc_s.so.1")


class Units(NamedTuple):
    """Modules of LLVM IR to link. What `exports` do not need is dropped."""

    texts: list[str]
    exports: list[str]


class ObjectCode(NamedTuple):
    """Plain data that does not depend on the process that made it."""

    image: bytes
    exports: tuple[str, ...]
    imports: tuple[str, ...]
    """What the program uses but does not define. LLVM's own calls to the C library are left out."""


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    abi: str = ""


Form = Literal["llvm", "asm", "obj"]


def generate(units: Units, machine: Machine, form: Form) -> bytes:
    """Optimised, position-independent code for an ordinary linker."""
    with _linked(units, 3, machine) as (module, target, builder):
        _run(builder.getModulePassManager(), module, builder)
        if form == "obj":
            return bytes(target.emit_object(module))
        return str(target.emit_assembly(module) if form == "asm" else module).encode()


def host() -> Machine:
    return Machine(llvm.get_process_triple(), *_host_cpu())


def compile_object(units: Units, opt_level: int) -> ObjectCode:
    """For the host's CPU."""
    with _linked(units, opt_level) as (module, machine, builder):
        imports = _imports(module)
        _run(builder.getModulePassManager(), module, builder)
        return ObjectCode(machine.emit_object(module), tuple(units.exports), imports)


def find_imports(units: Units) -> tuple[str, ...]:
    with _linked(units, opt_level=0) as (module, _, _):
        return _imports(module)


def listings(units: Units, opt_level: int) -> tuple[str, str]:
    """The optimised LLVM IR and the assembly of what `compile_object` makes."""
    with _linked(units, opt_level) as (module, machine, builder):
        _run(builder.getModulePassManager(), module, builder)
        return str(module), machine.emit_assembly(module)


def host_description() -> str:
    """All that decides which object code comes of some LLVM IR."""
    return repr(
        (llvmlite.__version__, llvm.llvm_version_info, llvm.get_process_triple(), _host_cpu())
    )


def host_vectors() -> tuple[int, int]:
    """How many bits a vector register has, and how many such registers there are."""
    features = _host_cpu()[1].split(",")
    if "+avx512f" in features:
        return 512, 32
    if "+avx" in features:
        return 256, 16
    return (128, 32) if llvm.get_process_triple().startswith(("aarch64", "arm64")) else (128, 16)


def host_has_fma() -> bool:
    """Only x86 has processors without it, and only there is it a feature."""
    return "-fma" not in _host_cpu()[1].split(",")


class LoadedCode:
    """Object code in memory. Its addresses are valid for as long as it lives."""

    def __init__(self, code: ObjectCode, imports: Mapping[str, int]) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code.image).add_current_process()
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in code.exports:
            builder.export_symbol(name)
        self._jit = llvm.create_lljit_compiler(suppress_errors=True)
        try:
            self._tracker = builder.link(self._jit, "module")
        except RuntimeError as error:
            raise Error(f"cannot link the compiled code: {error}") from None

    def address(self, name: str) -> int:
        return int(self._tracker[name])


@cache
def _host_cpu() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine(opt_level: int, ahead: Machine | None) -> Any:
    triple, cpu, features, abi = ahead or host()
    model = {"reloc": "pic", "codemodel": "default"} if ahead else {"jit": True}
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt_level, abiname=abi, **model)


@contextmanager
def _linked(
    units: Units, opt_level: int, ahead: Machine | None = None
) -> Iterator[tuple[Any, Any, Any]]:
    """For this process, unless it is made `ahead` of time for some machine."""
    with (
        _target_machine(opt_level, ahead) as machine,
        llvm.create_context() as context,
        _parse(units.texts[0], machine, context) as module,
        _pass_builder(machine, opt_level) as builder,
    ):
        for text in units.texts[1:]:
            module.link_in(_parse(text, machine, context))
        _drop_unused(module, {*units.exports}, builder)
        yield module, machine, builder


def _imports(module: Any) -> tuple[str, ...]:
    return tuple(name for name, symbol in _symbols(module) if symbol.is_declaration)


def _parse(text: str, machine: Any, context: Any) -> Any:
    try:
        module = llvm.parse_assembly(text, context)
    except RuntimeError as error:
        raise Error(f"LLVM cannot read the lowered program: {error}") from None
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    try:
        module.verify()
    except RuntimeError as error:
        module.close()  # It must not outlive its context.
        raise Error(f"LLVM refuses the lowered program: {error}") from None
    return module


def _symbols(module: Any) -> Iterable[tuple[str, Any]]:
    """The functions and globals with their names, but not LLVM's own."""
    for symbol in (*module.functions, *module.global_variables):
        try:
            name = symbol.name
        except UnicodeDecodeError as fault:  # A name may hold any bytes, but llvmlite wants UTF-8.
            name = fault.object.decode(errors="surrogateescape")
        if not name.startswith("llvm."):
            yield name, symbol


def _drop_unused(module: Any, exports: Collection[str], builder: Any) -> None:
    """Hide all but `exports`, so that LLVM may inline the rest without keeping a copy."""
    for name, symbol in _symbols(module):
        if not symbol.is_declaration and name not in exports:
            symbol.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    _run(passes, module, builder)


def _pass_builder(machine: Any, opt_level: int) -> Any:
    """llvmlite never frees 1.5 KB of each."""
    tuning = llvm.create_pipeline_tuning_options(opt_level)
    tuning.loop_vectorization = tuning.slp_vectorization = opt_level >= 2
    return llvm.create_pass_builder(machine, tuning)


def _run(passes: Any, module: Any, builder: Any) -> None:
    """Run a pass manager and free it: a second run would abort."""
    passes.run(module, builder)
    NewPassManager._dispose(passes)  # llvmlite's `close` finds a base's empty `_dispose` first.
    passes.detach()
