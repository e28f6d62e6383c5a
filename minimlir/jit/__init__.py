"""Compiles the llvm dialect for the host and calls it."""
