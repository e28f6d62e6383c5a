// RUN: minimlir-opt %s --affine-loop-unroll-jam=unroll-jam-factor=2 --verify-diagnostics | filecheck %s

// Two rows are summed in one inner loop, and the fifth is left over.
// CHECK-LABEL: @row_sums
// CHECK: affine.for %{{.*}} = 0 to 4 step 2
// CHECK: %[[SUMS:.*]]:2 = affine.for %{{.*}} = 0 to 9
// CHECK-COUNT-2: arith.addf
// CHECK: affine.store %[[SUMS]]#0
// CHECK: affine.store %[[SUMS]]#1
// CHECK: %[[LAST:.*]] = affine.for %{{.*}} = 0 to 9
// CHECK: affine.store %[[LAST]]
func.func @row_sums(%m: memref<5x9xf32>, %out: memref<5xf32> {llvm.noalias}, %zero: f32) {
  affine.for %i = 0 to 5 {
    %total = affine.for %j = 0 to 9 iter_args(%sum = %zero) -> f32 {
      %v = affine.load %m[%i, %j] : memref<5x9xf32>
      %new = arith.addf %sum, %v : f32
      affine.yield %new : f32
    }
    affine.store %total, %out[%i] : memref<5xf32>
  }
  return
}

// CHECK-LABEL: @needs_the_row_above
// CHECK-NOT: step
func.func @needs_the_row_above(%m: memref<9x9xf32>) {
  // expected-remark-re @below {{cannot jam: the write {{.*}} must precede the read}}
  affine.for %i = 1 to 9 {
    affine.for %j = 0 to 8 {
      %v = affine.load %m[%i - 1, %j + 1] : memref<9x9xf32>
      affine.store %v, %m[%i, %j] : memref<9x9xf32>
    }
  }
  return
}
