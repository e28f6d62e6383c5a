// RUN: not minimlir-explain %s 2>&1 | filecheck %s

// The verifier refuses it, and it is drawn all the same.
// CHECK: %tail = memref.subview %A
// CHECK-NEXT: FAILS 4 < 4: subview last index 4 is out of bounds
// CHECK: +0 . . . 0 1!
// CHECK: explain-out-of-bounds.mlir:9:11: error: 'memref.subview' op subview last index 4
func.func @f(%A: memref<4xf32>) {
  %tail = memref.subview %A[3] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 3>>
  return
}
