// RUN: minimlir-opt %s --lower-to-llvm | filecheck %s

// Of the view's offset, sizes and strides, only the stride that is used is computed.
// CHECK-LABEL: llvm.func @one_field
// CHECK-NEXT: %[[STRIDE:.*]] = llvm.mul %arg7, %arg5 : i64
// CHECK-NEXT: llvm.return %[[STRIDE]]
func.func @one_field(%m: memref<?x?xf32>, %n: index) -> index {
  %v = memref.subview %m[%n, %n] [%n, %n] [%n, %n]
      : memref<?x?xf32> to memref<?x?xf32, strided<[?, ?], offset: ?>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %v
      : memref<?x?xf32, strided<[?, ?], offset: ?>> -> memref<f32>, index, index, index, index, index
  return %strides#0 : index
}

// CHECK-LABEL: llvm.func @no_field
// CHECK-NEXT: llvm.return
func.func @no_field(%m: memref<4xf32>) {
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m
      : memref<4xf32> -> memref<f32>, index, index, index
  return
}
