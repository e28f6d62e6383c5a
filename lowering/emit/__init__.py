"""From the llvm dialect to LLVM IR, as text."""

from .module import emit_llvm_ir

__all__ = ["emit_llvm_ir"]
