// A matrix product with its own schedule, in MLIR's transform ops alone. Any sizes will do.

!matrix = memref<512x512xf32>

func.func @matmul(%a: !matrix {llvm.noalias}, %b: !matrix {llvm.noalias},
                  %c: !matrix {llvm.noalias}) attributes {llvm.emit_c_interface} {
  linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix)
  return
}

!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %function : (!op) -> !op

    // Take 16 columns of B at a time, and copy them to a dense panel that stays in the cache.
    %panel, %columns = transform.structured.tile_using_for %matmul tile_sizes [0, 16, 0]
        : (!op) -> (!op, !op)
    %packed = transform.structured.promote %panel {operands_to_promote = [1], alignment = 64}
        : (!op) -> !op

    // A tile of 4 by 16 sums takes 8 of AVX2's 16 registers, and each step adds an outer product.
    // Where the tiles do not divide the matrix, the last ones get masks.
    %step, %rows, %depth = transform.structured.tile_using_for %packed tile_sizes [4, 0, 1]
        : (!op) -> (!op, !op, !op)
    transform.structured.vectorize %step vector_sizes [4, 16, 1] : !op
    transform.apply_patterns to %function {
      transform.apply_patterns.vector.lower_masked_transfers
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.reduction_to_contract
    } : !op

    // Keep the sums in registers for the whole of the innermost loop.
    transform.apply_patterns to %function {
      transform.apply_patterns.canonicalization
      transform.apply_patterns.memref.fold_memref_alias_ops
    } {apply_cse} : !op
    %loops = transform.structured.match ops{["scf.for"]} in %function : (!op) -> !op
    transform.apply_licm to %loops : !op
    transform.structured.hoist_redundant_vector_transfers %function : (!op) -> !op
    transform.yield
  }
}
