"""LLVM IR to object code."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import repeat
from typing import Any, Literal, NamedTuple

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager

from minimlir.guard import FORK_WAITS_FOR, in_llvm
from minimlir.ir import Error

from .host import Machine, host
from .older_llvm import for_this_llvm

Form = Literal["llvm", "asm", "obj"]
_RUNS_PER_BUILDER = 64
_FENCE = "\n  fence seq_cst"
_X86_AVOIDS = "-avx512bf16,-avxneconvert,+prefer-no-gather,+prefer-no-scatter"
"""Their conversion to bf16 flushes subnormals to zero, and gathers are slower than plain loads."""
_thread = threading.local()
# Any thread takes llvmlite's lock when it frees code, and so does Numba.
FORK_WAITS_FOR.append(llvm.ffi.lib._lock)


class LLVMModules(NamedTuple):
    """Modules of LLVM IR to link. What `exports` do not need is dropped."""

    texts: list[str]
    exports: list[str]
    optimizable: bool = True
    labels: tuple[tuple[str, str], ...] = ()
    """What a profiler should call each function."""

    def level(self, wanted: int) -> int:
        return wanted if self.optimizable else 0


class ObjectCode(NamedTuple):
    """Plain data that does not depend on the process that made it."""

    image: bytes
    exports: tuple[str, ...]
    imports: tuple[str, ...]
    """What the program uses but does not define. LLVM's own calls to the C library are left out."""
    faults: tuple[tuple[int, str], ...] = ()
    """For each fault, which op of the module to blame, counted in a walk, and the message."""
    labels: tuple[tuple[str, str], ...] = ()
    """Some exports, and what a profiler should call them."""


@in_llvm
def generate(modules: LLVMModules, machine: Machine, form: Form) -> bytes:
    """Compile to optimised, position-independent code for an ordinary linker."""
    target = _target(modules.level(3), machine)
    with _linked(modules, target) as module:
        _optimize(module, target, modules.level(3))
        if form == "obj":
            return bytes(target.emit_object(module))
        return str(target.emit_assembly(module) if form == "asm" else module).encode()


@in_llvm
def compile_object(modules: LLVMModules, opt_level: int) -> ObjectCode:
    """Compile to object code for this process."""
    return _compile(modules, _target(modules.level(opt_level)), modules.level(opt_level))


@in_llvm
def compile_support(modules: LLVMModules) -> ObjectCode:
    """Compile hand-written IR, without the optimiser, which would take long and gain little."""
    return _compile(modules, _target(1), opt_level=0)


@in_llvm
def listings(modules: LLVMModules, opt_level: int) -> tuple[str, str]:
    """The optimised LLVM IR and the assembly of what `compile_object` makes."""
    target = _target(modules.level(opt_level))
    with _linked(modules, target) as module:
        _optimize(module, target, modules.level(opt_level))
        return str(module), target.emit_assembly(module)


def _compile(modules: LLVMModules, target: Any, opt_level: int) -> ObjectCode:
    with _linked(modules, target) as module:
        imports = _imports(module)
        _optimize(module, target, opt_level)
        labels = tuple(_export_labelled(module, modules))
        exports = tuple(dict.fromkeys([*modules.exports, *(name for name, _ in labels)]))
        return ObjectCode(target.emit_object(module), exports, imports, labels=labels)


def _export_labelled(module: Any, modules: LLVMModules) -> Iterator[tuple[str, str]]:
    """After the optimiser, so that the code is the same as without labels."""
    labels = dict(modules.labels)
    for number, (name, symbol) in enumerate(_symbols(module) if labels else ()):
        if name in labels and not symbol.is_declaration:
            label = labels[name]
            if name not in modules.exports:
                symbol.name, symbol.linkage = (name := f"minimlir.labelled.{number}"), "external"
            yield name, label


@cache
def _target(opt_level: int, ahead: Machine | None = None) -> Any:
    """The target machine: this process's, unless code is made `ahead` of time."""
    triple, cpu, features, abi = ahead or host()
    model: dict[str, Any] = {"reloc": "pic", "codemodel": "default"} if ahead else {"jit": True}
    # Windows keeps llvmlite's default, ELF in the large model, since LLVM makes no GOT for it.
    if triple.startswith("x86_64") and not ahead and "windows" not in triple:
        # By default a callee's address takes a register, and allocating those is quadratic.
        # In the medium model, the linker fails on code that has constants and imports nothing.
        model |= {"reloc": "pic", "codemodel": "small"}
    if triple.startswith("x86_64"):
        features = f"{features},{_X86_AVOIDS}".lstrip(",")
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt_level, abiname=abi, **model)


@contextmanager
def _linked(modules: LLVMModules, target: Any) -> Iterator[Any]:
    """Link the modules, and internalise all but the exports so that LLVM may inline them."""
    with llvm.create_context() as context, ExitStack() as opened:
        module, *others = (_parse(text, target, context, opened) for text in modules.texts)
        for other in others:
            module.link_in(other)
        exports = {*modules.exports}
        for name, symbol in _symbols(module):
            if not symbol.is_declaration and name not in exports:
                # An internal `@tanh` would catch the calls that LLVM makes to C's.
                symbol.linkage = "private"
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        _run(passes, module, _shared_builder(target, 0))
        yield module


def _imports(module: Any) -> tuple[str, ...]:
    return tuple(name for name, symbol in _symbols(module) if symbol.is_declaration)


def _parse(text: str, target: Any, context: Any, opened: ExitStack) -> Any:
    """The module joins `opened`, since it must not outlive its context."""
    if target.triple.startswith("x86_64"):
        # LLVM's fence is a locked `or`, but only `sfence` is promised to order streamed stores.
        text = text.replace(_FENCE, f"\n  call void @llvm.x86.sse.sfence(){_FENCE}")
    try:
        module = opened.enter_context(llvm.parse_assembly(for_this_llvm(text), context))
    except RuntimeError as error:
        raise Error(f"LLVM cannot read the lowered program: {error}") from None
    module.triple, module.data_layout = target.triple, str(target.target_data)
    try:
        module.verify()
    except RuntimeError as error:
        raise Error(f"LLVM refuses the lowered program: {error}") from None
    return module


def _symbols(module: Any) -> Iterator[tuple[str, Any]]:
    """The functions and globals with their names, but not LLVM's own."""
    for symbol in (*module.functions, *module.global_variables):
        try:
            name = symbol.name
        except UnicodeDecodeError as fault:  # A name may hold any bytes, but llvmlite wants UTF-8.
            name = fault.object.decode(errors="surrogateescape")
        if not name.startswith("llvm."):
            yield name, symbol


def _optimize(module: Any, target: Any, opt_level: int) -> None:
    has_optnone = any(b"optnone" in text for each in module.functions for text in each.attributes)
    builder = (_new_builder if has_optnone else _shared_builder)(target, opt_level)
    _run(builder.getModulePassManager(), module, builder)


def _new_builder(target: Any, opt_level: int) -> Any:
    tuning = llvm.create_pipeline_tuning_options(opt_level)
    tuning.loop_vectorization = tuning.slp_vectorization = opt_level >= 2
    return llvm.create_pass_builder(target, tuning)


def _shared_builder(target: Any, opt_level: int) -> Any:
    """llvmlite never frees a builder's table of callbacks, of 1.5 KB, so one serves many runs.

    Each run leaves a callback in that table, which points into its thread's stack. Later runs all
    call it, and it looks there when it meets an `optnone` function. So a builder stays with one
    thread, is replaced before it gets slow, and must not optimise such a function.
    """

    def builders() -> Iterator[Any]:
        while True:
            yield from repeat(_new_builder(target, opt_level), _RUNS_PER_BUILDER)

    return next(vars(_thread).setdefault(f"{id(target)} {opt_level}", builders()))


def _run(passes: Any, module: Any, builder: Any) -> None:
    """Run a pass manager and free it: a second run would abort."""
    passes.run(module, builder)
    NewPassManager._dispose(passes)  # llvmlite's `close` finds a base's empty `_dispose` first.
    passes.detach()
