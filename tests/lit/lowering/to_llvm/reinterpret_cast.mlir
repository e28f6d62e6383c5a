// RUN: minimlir-opt %s --lower-to-llvm | filecheck %s

// The source's own offset plays no part, and constants fold: 3 + 2 * 5 + 1 is 14.
// CHECK-LABEL: llvm.func @static
// CHECK-NEXT: %[[AT:.*]] = llvm.mlir.constant(14 : i64)
// CHECK-NEXT: %[[P:.*]] = llvm.getelementptr inbounds %arg1[%[[AT]]]
// CHECK-NEXT: llvm.load %[[P]]
func.func @static(%m: memref<?xf32, strided<[1], offset: ?>>) -> f32 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %v = memref.reinterpret_cast %m to offset: [3], sizes: [4, 4], strides: [5, 1]
      : memref<?xf32, strided<[1], offset: ?>> to memref<4x4xf32, strided<[5, 1], offset: 3>>
  %x = memref.load %v[%c2, %c1] : memref<4x4xf32, strided<[5, 1], offset: 3>>
  return %x : f32
}

// Address arithmetic is signed.
// CHECK-LABEL: llvm.func @dynamic
// CHECK-NEXT: %[[STEP:.*]] = llvm.mul %arg5, %arg4 overflow<nsw> : i64
// CHECK-NEXT: %[[AT:.*]] = llvm.add %arg3, %[[STEP]] overflow<nsw> : i64
// CHECK-NEXT: llvm.getelementptr inbounds %arg1[%[[AT]]]
func.func @dynamic(%m: memref<f32>, %offset: index, %stride: index, %i: index) -> f32 {
  %v = memref.reinterpret_cast %m to offset: [%offset], sizes: [9], strides: [%stride]
      : memref<f32> to memref<9xf32, strided<[?], offset: ?>>
  %x = memref.load %v[%i] : memref<9xf32, strided<[?], offset: ?>>
  return %x : f32
}

// CHECK-LABEL: llvm.func @unranked
// CHECK: %[[FIELD:.*]] = llvm.getelementptr %arg1[
// CHECK: %[[ALIGNED:.*]] = llvm.load %[[FIELD]] : !llvm.ptr -> !llvm.ptr
// CHECK: llvm.insertvalue %[[ALIGNED]], %{{.*}}[1]
// CHECK: llvm.insertvalue %arg2, %{{.*}}[3, 0]
func.func @unranked(%m: memref<*xf32>, %n: index) -> memref<?xf32> {
  %v = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1]
      : memref<*xf32> to memref<?xf32>
  return %v : memref<?xf32>
}
