// RUN: minimlir-opt %s --flatten-memref --mlir-print-local-scope | filecheck %s

// The last element of these sliding windows is further out than any size times its stride.
// CHECK-LABEL: @overlapping
// CHECK: %[[INDEX:.*]] = affine.apply affine_map<()[s0, s1] -> (s0 + s1)>()[%arg1, %arg2]
// CHECK: %[[ROW:.*]] = memref.reinterpret_cast %arg0 to offset: [2], sizes: [7], strides: [1]
// CHECK: memref.load %[[ROW]][%[[INDEX]]]
func.func @overlapping(%m: memref<5x3xf32, strided<[1, 1], offset: 2>>, %i: index, %j: index) -> f32 {
  %x = memref.load %m[%i, %j] : memref<5x3xf32, strided<[1, 1], offset: 2>>
  return %x : f32
}

// CHECK-LABEL: @backwards
// CHECK: %[[INDEX:.*]] = affine.apply affine_map<()[s0] -> (s0 * -2 + 12)>()[%arg1]
// CHECK: %[[ROW:.*]] = memref.reinterpret_cast %arg0 to offset: [0], sizes: [15], strides: [1]
// CHECK: memref.load %[[ROW]][%[[INDEX]]]
func.func @backwards(%m: memref<5x3xf32, strided<[-3, 1], offset: 12>>, %i: index) -> f32 {
  %x = memref.load %m[%i, %i] : memref<5x3xf32, strided<[-3, 1], offset: 12>>
  return %x : f32
}

// CHECK-LABEL: @several_rows
// CHECK-NEXT: vector.load %arg0[%arg1, %arg1]
func.func @several_rows(%m: memref<5x3xf32>, %i: index) -> vector<2x2xf32> {
  %v = vector.load %m[%i, %i] : memref<5x3xf32>, vector<2x2xf32>
  return %v : vector<2x2xf32>
}

// CHECK-LABEL: @allocation
// CHECK: %[[LENGTH:.*]] = affine.max affine_map<()[s0] -> (s0 * 3, 3)>()[%arg0]
// CHECK: %[[ROW:.*]] = memref.alloc(%[[LENGTH]]) {alignment = 64 : i64} : memref<?xf32, strided<[1]>>
// CHECK: memref.reinterpret_cast %[[ROW]] to offset: [0], sizes: [%arg0, 3], strides: [3, 1]
func.func @allocation(%n: index) -> memref<?x3xf32> {
  %m = memref.alloc(%n) {alignment = 64} : memref<?x3xf32>
  return %m : memref<?x3xf32>
}
