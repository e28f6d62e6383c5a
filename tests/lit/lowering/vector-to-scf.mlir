// RUN: minimlir-opt %s --convert-vector-to-scf='full-unroll target-rank=1' | filecheck %s

// CHECK-LABEL: @known_to_fit
// CHECK-COUNT-2: vector.load {{.*}} vector<4xf32>
// CHECK-NOT: vector.transfer_read
func.func @known_to_fit(%m: memref<2x4xf32>, %pad: f32) -> vector<2x4xf32> {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %m[%c0, %c0], %pad : memref<2x4xf32>, vector<2x4xf32>
  return %v : vector<2x4xf32>
}

// CHECK-LABEL: @down_a_column
// CHECK: %[[VIEW:.*]] = memref.transpose
// CHECK: %[[MASK:.*]] = vector.create_mask
// CHECK: vector.maskedstore %[[VIEW]][%arg2, %arg1], %[[MASK]], %arg3
func.func @down_a_column(%m: memref<?x?xf32>, %i: index, %j: index, %v: vector<4xf32>) {
  vector.transfer_write %v, %m[%i, %j] {permutation_map = affine_map<(i, j) -> (i)>}
      : vector<4xf32>, memref<?x?xf32>
  return
}

// CHECK-LABEL: @print
// CHECK: scf.for
// CHECK: scf.for
// CHECK: vector.print %{{.*}} : f32
func.func @print(%v: vector<8x8xf32>) {
  vector.print %v : vector<8x8xf32>
  return
}
