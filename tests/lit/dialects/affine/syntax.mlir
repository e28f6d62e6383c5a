// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt --mlir-print-local-scope | filecheck %s

func.func @every_op(%m: memref<?xf32>, %tag: memref<1xi32>, %n: index, %x: f32) {
  // CHECK: affine.for %arg4 = max affine_map<()[s0] -> (s0, 1)>()[%arg2] to %arg2 step 2 {
  affine.for %i = max affine_map<()[s0] -> (s0, 1)>()[%n] to %n step 2 {
    // CHECK-NEXT: affine.vector_load %arg0[%arg4 + symbol(%arg2)] : memref<?xf32>, vector<4xf32>
    %v = affine.vector_load %m[symbol(%n) + %i] : memref<?xf32>, vector<4xf32>
    // CHECK-NEXT: affine.vector_store %1, %arg0[%arg4 * 4] : memref<?xf32>, vector<4xf32>
    affine.vector_store %v, %m[4 * %i] : memref<?xf32>, vector<4xf32>
    // CHECK-NEXT: affine.prefetch %arg0[%arg4 - 1], write, locality<2>, instr : memref<?xf32>
    affine.prefetch %m[%i - 1], write, locality<2>, instr : memref<?xf32>
    // CHECK-NEXT: affine.dma_start %arg0[%arg4], %arg0[0], %arg1[0], %arg2 : memref<?xf32>, memref<?xf32>, memref<1xi32>
    affine.dma_start %m[%i], %m[0], %tag[0], %n : memref<?xf32>, memref<?xf32>, memref<1xi32>
    // CHECK-NEXT: affine.dma_wait %arg1[0], %arg2 : memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
    // CHECK-NEXT: affine.linearize_index disjoint [%arg4, %arg4] by (%arg2, 3) : index
    %l = affine.linearize_index disjoint [%i, %i] by (%n, 3) : index
  }
  // CHECK: affine.parallel (%arg4) = (0) to (min(symbol(%arg2), 8)) step (2) reduce ("addf") -> (f32) {
  %sum = affine.parallel (%i) = (0) to (min(symbol(%n), 8)) step (2) reduce ("addf") -> f32 {
    affine.yield %x : f32
  }
  return
}
