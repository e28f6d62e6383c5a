"""From the llvm dialect to LLVM IR, as text."""

from .function import DebugInfo
from .module import emit_llvm_ir

__all__ = ["DebugInfo", "emit_llvm_ir"]
