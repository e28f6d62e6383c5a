// RUN: minimlir-opt %s --generate-runtime-verification | filecheck %s

// CHECK-LABEL: @load
// CHECK: %[[SIZE:.*]] = memref.dim
// CHECK: cf.assert
// CHECK: %[[BELOW:.*]] = arith.cmpi slt, %arg1, %[[SIZE]]
// CHECK: cf.assert %[[BELOW]], "{{.*}}:10:8: error: index %i is out of bounds for dimension 0 of size ?"
// CHECK: memref.load
func.func @load(%m: memref<?xf32>, %i: index) {
  %x = memref.load %m[%i] : memref<?xf32>
  return
}

// CHECK-LABEL: @nothing_to_check
// CHECK-NEXT: memref.subview
// CHECK-NEXT: return
func.func @nothing_to_check(%m: memref<8xf32>) {
  %s = memref.subview %m[0] [4] [2] : memref<8xf32> to memref<4xf32, strided<[2]>>
  return
}

// CHECK-LABEL: @window
// CHECK: cf.assert {{.*}} is out of bounds for dimension 0 of size 8
// CHECK: linalg.conv_1d
func.func @window(%x: memref<8xf32>, %w: memref<3xf32>, %out: memref<?xf32>) {
  linalg.conv_1d ins(%x, %w : memref<8xf32>, memref<3xf32>) outs(%out : memref<?xf32>)
  return
}
