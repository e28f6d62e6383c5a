"""Compiles a function once, and calls it on several views of a NumPy array without copying."""

import numpy as np

import minimlir

library = minimlir.compile("""
!matrix = memref<?x?xf64, strided<[?, ?], offset: ?>>

func.func @row_sums(%matrix: !matrix) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %matrix, %c0 : !matrix
  %columns = memref.dim %matrix, %c1 : !matrix
  %sums = memref.alloc(%rows) : memref<?xf64>
  affine.for %i = 0 to %rows {
    %sum = affine.for %j = 0 to %columns iter_args(%partial = %zero) -> f64 {
      %element = affine.load %matrix[%i, %j] : !matrix
      %next = arith.addf %partial, %element : f64
      affine.yield %next : f64
    }
    affine.store %sum, %sums[%i] : memref<?xf64>
  }
  return %sums : memref<?xf64>
}
""")

matrix = np.arange(12.0).reshape(3, 4)
print(library.row_sums(matrix))
print(library.row_sums(matrix.T))
print(library.row_sums(matrix[::-1, 1::2]))
