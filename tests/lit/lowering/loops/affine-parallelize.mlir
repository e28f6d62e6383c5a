// RUN: minimlir-opt %s --affine-parallelize --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --affine-parallelize="max-nested=1 parallel-reductions" | filecheck %s --check-prefix=OPTIONS

// CHECK-LABEL: @fill
// CHECK-NEXT: affine.parallel (%{{.*}}) = (0) to (8) step (2)
// CHECK-NEXT: affine.parallel (%{{.*}}) = (0) to (8)

// OPTIONS-LABEL: @fill
// OPTIONS-NEXT: affine.parallel
// OPTIONS-NEXT: affine.for
func.func @fill(%m: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 step 2 {
    affine.for %j = 0 to 8 {
      affine.store %x, %m[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// CHECK-LABEL: @copy_down
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.parallel
func.func @copy_down(%m: memref<8x8xf32>) {
  // expected-remark-re @below {{cannot parallelize: the write {{.*}} must precede the read}}
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %m[%i - 1, %j] : memref<8x8xf32>
      affine.store %v, %m[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// OPTIONS-LABEL: @sum
// OPTIONS-NEXT: %[[SUM:.*]] = affine.parallel (%{{.*}}) = (0) to (8) reduce ("addf")
// OPTIONS-NEXT: %[[V:.*]] = affine.load
// OPTIONS-NEXT: affine.yield %[[V]]
// OPTIONS: arith.addf %arg1, %[[SUM]]
func.func @sum(%m: memref<8xf32>, %start: f32) -> f32 {
  // expected-remark @below {{cannot parallelize: it carries values}}
  %total = affine.for %i = 0 to 8 iter_args(%sum = %start) -> f32 {
    %v = affine.load %m[%i] : memref<8xf32>
    %new = arith.addf %sum, %v fastmath<reassoc> : f32
    affine.yield %new : f32
  }
  return %total : f32
}
