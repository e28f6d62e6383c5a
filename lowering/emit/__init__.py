"""From the llvm dialect to LLVM IR, as text."""

from .line_table import DebugInfo
from .module import emit_llvm_ir

__all__ = ["DebugInfo", "emit_llvm_ir"]
