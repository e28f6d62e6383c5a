"""A language server for MLIR text."""
