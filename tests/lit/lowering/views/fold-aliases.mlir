// RUN: minimlir-opt %s --fold-memref-alias-ops --mlir-print-local-scope | filecheck %s

// CHECK-LABEL: @chain
// CHECK-NEXT: %[[COLUMN:.*]] = affine.apply affine_map<()[s0] -> (s0 * 2 + 1)>()[%arg1]
// CHECK-NEXT: memref.atomic_rmw addf %arg3, %arg0[%arg2, %[[COLUMN]]]
func.func @chain(%m: memref<6x9xf32>, %i: index, %j: index, %x: f32) {
  %t = memref.transpose %m (a, b) -> (b, a) : memref<6x9xf32> to memref<9x6xf32, strided<[1, 9]>>
  %s = memref.subview %t[1, %j] [4, 1] [2, 1] : memref<9x6xf32, strided<[1, 9]>> to memref<4xf32, strided<[2], offset: ?>>
  %old = memref.atomic_rmw addf %x, %s[%i] : (f32, memref<4xf32, strided<[2], offset: ?>>) -> f32
  return
}

// CHECK-LABEL: @affine
// CHECK: affine.store %arg2, %arg0[%{{.*}} * 3 + symbol(%arg1) + 3]
func.func @affine(%m: memref<64xf32>, %start: index, %x: f32) {
  %s = memref.subview %m[%start] [9] [3] : memref<64xf32> to memref<9xf32, strided<[3], offset: ?>>
  affine.for %i = 0 to 8 {
    affine.store %x, %s[%i + 1] : memref<9xf32, strided<[3], offset: ?>>
  }
  return
}

// CHECK-LABEL: @start_is_not_affine
// CHECK: affine.store %arg2, %subview[0]
func.func @start_is_not_affine(%m: memref<64xf32>, %n: index, %x: f32) {
  scf.for %i = %n to %n step %n {
    %s = memref.subview %m[%i] [1] [1] : memref<64xf32> to memref<1xf32, strided<[1], offset: ?>>
    affine.store %x, %s[0] : memref<1xf32, strided<[1], offset: ?>>
  }
  return
}

// CHECK-LABEL: @rows_are_skipped
// CHECK: vector.load %subview
func.func @rows_are_skipped(%m: memref<8x4xf32>, %i: index) -> vector<2x4xf32> {
  %s = memref.subview %m[0, 0] [4, 4] [2, 1] : memref<8x4xf32> to memref<4x4xf32, strided<[8, 1]>>
  %v = vector.load %s[%i, %i] : memref<4x4xf32, strided<[8, 1]>>, vector<2x4xf32>
  return %v : vector<2x4xf32>
}

// The padding must start where the view ends.
// CHECK-LABEL: @bounds
// CHECK: vector.transfer_read %expand_shape
// CHECK: vector.transfer_read %arg0{{.*}}permutation_map = affine_map<(d0, d1) -> (d0)>
func.func @bounds(%m: memref<5x12xf32>, %i: index, %pad: f32) -> (vector<4xf32>, vector<4xf32>) {
  %e = memref.expand_shape %m [[0], [1, 2]] output_shape [5, 4, 3] : memref<5x12xf32> into memref<5x4x3xf32>
  %a = vector.transfer_read %e[%i, %i, %i], %pad : memref<5x4x3xf32>, vector<4xf32>
  %b = vector.transfer_read %e[%i, %i, %i], %pad {permutation_map = affine_map<(a, b, c) -> (a)>} : memref<5x4x3xf32>, vector<4xf32>
  return %a, %b : vector<4xf32>, vector<4xf32>
}

// CHECK-LABEL: @slice_of_slice
// CHECK-NEXT: memref.subview %arg0[2, 5, 4] [1, 2, 1] [1, 1, 1]
// CHECK-NEXT: return
func.func @slice_of_slice(%m: memref<4x8x8xf32>) -> memref<2xf32, strided<[8], offset: 172>> {
  %a = memref.subview %m[2, 4, 1] [1, 4, 4] [1, 1, 1] : memref<4x8x8xf32> to memref<4x4xf32, strided<[8, 1], offset: 161>>
  %b = memref.subview %a[1, 3] [2, 1] [1, 1] : memref<4x4xf32, strided<[8, 1], offset: 161>> to memref<2xf32, strided<[8], offset: 172>>
  return %b : memref<2xf32, strided<[8], offset: 172>>
}

// CHECK-LABEL: @slice_past_the_end
// CHECK: memref.subview %arg0[%c9] [2] [1]
func.func @slice_past_the_end(%m: memref<8xf32>, %n: index) -> memref<2xf32, strided<[1], offset: 9>> {
  %a = memref.subview %m[4] [%n] [1] : memref<8xf32> to memref<?xf32, strided<[1], offset: 4>>
  %b = memref.subview %a[5] [2] [1] : memref<?xf32, strided<[1], offset: 4>> to memref<2xf32, strided<[1], offset: 9>>
  return %b : memref<2xf32, strided<[1], offset: 9>>
}
