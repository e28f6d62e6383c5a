"""A small MLIR compiler for buffers."""
