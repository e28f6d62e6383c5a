"""Lowering to the llvm dialect, with upstream's descriptors and calling convention."""
