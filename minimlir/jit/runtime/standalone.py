"""The thread pool as LLVM IR that an object file can carry."""

from __future__ import annotations

from string import Template

from minimlir.jit.engine import LLVMModules
from minimlir.jit.host import Machine
from minimlir.lowering.loops.threads.interface import MAX_CHUNKS, PARALLEL_FOR

from .native import support_code
from .system import posix

_FLOAT_CONTROL = {
    "x86_64": (
        "call void @llvm.x86.sse.stmxcsr(ptr %environment)",
        "call void @llvm.x86.sse.ldmxcsr(ptr %environment)",
    ),
    "aarch64": (
        "%x = call i64 @llvm.aarch64.get.fpcr() store i64 %x, ptr %environment",
        "%x = load i64, ptr %environment call void @llvm.aarch64.set.fpcr(i64 %x)",
    ),
    "riscv64": (
        "%x = call i32 @llvm.get.rounding() store i32 %x, ptr %environment",
        "%x = load i32, ptr %environment call void @llvm.set.rounding(i32 %x)",
    ),
}
"""How each architecture saves and loads its rounding mode and its treatment of subnormals."""


def with_pool(modules: LLVMModules, machine: Machine) -> LLVMModules:
    """Add the definitions of what outlined loops import."""
    save, load = _FLOAT_CONTROL[machine.triple.partition("-")[0].replace("arm64", "aarch64")]
    pool = support_code("threads").replace(PARALLEL_FOR, "minimlir.run_in_pool") + posix.code()
    for name in "fegetenv", "fesetenv":
        pool = pool.replace(f"@{name}", f"@minimlir.{name}")
    words = {"MAX_CHUNKS": MAX_CHUNKS, "UNLIMITED_STACK": posix.UNLIMITED_STACK}
    texts = [
        Template(text).substitute(words, SAVE_CONTROL=save, LOAD_CONTROL=load)
        for text in (pool, support_code("standalone"))
    ]
    return modules._replace(texts=modules.texts + texts, exports=[*modules.exports, PARALLEL_FOR])
