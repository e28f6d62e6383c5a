// RUN: minimlir-opt %s --generate-runtime-verification | minimlir-opt | filecheck %s

// The body of an atomic may be run again, so it can hold no assertion.
// CHECK: cf.assert %{{.*}}index %i is out of bounds
// CHECK: memref.generic_atomic_rmw
// CHECK-NOT: cf.assert
func.func @atomic(%m: memref<?xi64>, %i: index) {
  %old = memref.generic_atomic_rmw %m[%i] : memref<?xi64> {
  ^bb0(%x: i64):
    %size = memref.dim %m, %i : memref<?xi64>
    %new = arith.index_cast %size : index to i64
    memref.atomic_yield %new : i64
  }
  return
}
