// RUN: minimlir-opt %s --pass-pipeline='builtin.module(func.func(test-memref-stride-calculation))' -o %t | filecheck %s --match-full-lines

// CHECK: Testing: layouts
func.func @layouts(%n: index) {
  // CHECK-NEXT: MemRefType offset: 0 strides: 14, 7, 1
  %identity = memref.alloc() : memref<9x2x7xi8>
  // CHECK-NEXT: MemRefType offset: 0 strides: ?, 7, 1
  %dynamic = memref.alloc(%n) : memref<9x?x7xi8>
  // Symbols that cancel leave a constant stride.
  // CHECK-NEXT: MemRefType offset: 0 strides: 20, ?, ?
  %cancels = memref.alloc()[%n, %n, %n] : memref<2x2x2xi8, affine_map<(i, j, k)[M, N, K] -> (M * i + N * i + N * j + K * k - (M + N - 20) * i)>>
  // CHECK-NEXT: MemRefType offset: ? strides: -3, 0
  %broadcast = memref.alloc()[%n] : memref<2x2xi8, affine_map<(i, j)[S] -> (S + 5 - 3 * i)>>
  // CHECK-NEXT: MemRefType offset: 1 strides: 2, 3
  %divides = memref.alloc() : memref<2x2xi8, affine_map<(i, j) -> ((8 * i + 12 * j + 4) floordiv 4)>>
  // CHECK-NEXT: MemRefType offset: 0 strides: 1
  %rejoined = memref.alloc() : memref<8xi8, affine_map<(i) -> ((i floordiv 4) * 4 + i mod 4)>>
  // CHECK-NEXT: MemRefType memref<8xi8, affine_map<(d0) -> (d0 mod 3)>> cannot be converted to strided form
  %wraps = memref.alloc() : memref<8xi8, affine_map<(i) -> (i mod 3)>>
  // CHECK-NEXT: MemRefType memref<8xi8, affine_map<(d0) -> (d0 ceildiv 2)>> cannot be converted to strided form
  %halves = memref.alloc() : memref<8xi8, affine_map<(i) -> (i ceildiv 2)>>
  return
}
