"""The `affine-*` and `scf-*` passes, which choose among the transformations as MLIR's do."""
