// RUN: minimlir-opt %s --lower-affine --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @transfer
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %arg2 step %c2 {
// CHECK: %[[NEXT:.*]] = arith.addi %[[I]], %c1
// CHECK: memref.dma_start %arg0[%[[I]]], %arg0[%[[NEXT]]], %arg2, %arg1[]
// CHECK-NEXT: memref.dma_wait %arg1[], %arg2
func.func @transfer(%m: memref<?xf32>, %tag: memref<i32>, %n: index) {
  affine.for %i = 0 to %n step 2 {
    affine.dma_start %m[%i], %m[%i + 1], %tag[], %n : memref<?xf32>, memref<?xf32>, memref<i32>
    affine.dma_wait %tag[], %n : memref<i32>
  }
  return
}

// -----

func.func @no_value(%x: index) -> index {
  // expected-error @+1 {{cannot be lowered: 'mod 0' has no value}}
  %r = affine.apply affine_map<(d0) -> (d0 mod 0)>(%x)
  return %r : index
}

// -----

// CHECK-LABEL: @strided_rows_of_signed_integers
// CHECK: vector.transfer_read
func.func @strided_rows_of_signed_integers(%m: memref<8xsi32, strided<[2]>>) -> vector<4xsi32> {
  %v = affine.vector_load %m[0] : memref<8xsi32, strided<[2]>>, vector<4xsi32>
  return %v : vector<4xsi32>
}
