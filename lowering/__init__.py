"""Passes: from views and loops down to the llvm dialect and LLVM IR."""
