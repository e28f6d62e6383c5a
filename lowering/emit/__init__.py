"""From the llvm dialect to LLVM IR, as text."""

from .function import DebugNode
from .module import emit_llvm_ir

__all__ = ["DebugNode", "emit_llvm_ir"]
