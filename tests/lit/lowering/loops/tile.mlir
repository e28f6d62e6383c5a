// RUN: minimlir-opt %s --lower-affine --optimize-loops=threads=false | filecheck %s
// RUN: minimlir-opt %s --lower-affine --optimize-loops=vector-bits=128 | filecheck %s --check-prefix=ALL

// CHECK-LABEL: @negated_transpose(
// CHECK: scf.for {{.*}} step %c32
// CHECK: scf.for {{.*}} step %c32
// CHECK: %[[TILE:.*]] = memref.alloc() {alignment = 64 : i64} : memref<32x32xf64>
// CHECK: memref.copy
// CHECK: vector.load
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

// A long sum is cut, so the panel is small. Whole tiles have no mask.
// CHECK-LABEL: @tall_product(
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<4096x16xf32>
// ALL-LABEL: @tall_product(
// ALL-NOT: vector.masked
// ALL: return
func.func @tall_product(%x: memref<1048576x32xf32>, %y: memref<32x32xf32> {llvm.noalias}) {
  %zero = arith.constant 0.0 : f32
  affine.for %j = 0 to 32 {
    affine.for %i = 0 to 32 {
      %total = affine.for %k = 0 to 1048576 iter_args(%sum = %zero) -> f32 {
        %u = affine.load %x[%k, %i] : memref<1048576x32xf32>
        %v = affine.load %x[%k, %j] : memref<1048576x32xf32>
        %term = arith.mulf %u, %v : f32
        %next = arith.addf %sum, %term : f32
        affine.yield %next : f32
      }
      affine.store %total, %y[%i, %j] : memref<32x32xf32>
    }
  }
  return
}
