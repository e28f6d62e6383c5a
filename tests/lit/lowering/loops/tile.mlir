// RUN: minimlir-opt %s --lower-affine --canonicalize --tile-loops | filecheck %s
// RUN: minimlir-opt %s --lower-affine --canonicalize --tile-loops --vectorize-loops=vector-bits=128 --parallelize-loops | filecheck %s --check-prefix=ALL

// CHECK-LABEL: @negated_transpose(
// CHECK: scf.for {{.*}} step %c32
// CHECK: scf.for {{.*}} step %c32
// CHECK: %[[TILE:.*]] = memref.alloc() {alignment = 64 : i64} : memref<32x32xf64>
// CHECK: memref.copy
// CHECK: memref.load %[[TILE]]
// CHECK: memref.dealloc %[[TILE]]
// ALL: scf.parallel
// ALL: arith.negf %{{.*}} : vector<2xf64>
func.func @negated_transpose(%x: memref<100x100xf64>, %y: memref<100x100xf64> {llvm.noalias}) {
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 100 {
      %v = affine.load %x[%j, %i] : memref<100x100xf64>
      %w = arith.negf %v : f64
      affine.store %w, %y[%i, %j] : memref<100x100xf64>
    }
  }
  return
}
