// RUN: minimlir-opt %s --lower-to-llvm | filecheck %s

// CHECK-LABEL: llvm.func @static
// CHECK-NOT: llvm.load
// CHECK: %[[THREE:.*]] = llvm.mlir.constant(3 : i64)
// CHECK-NOT: llvm.load
// CHECK: llvm.insertvalue %[[THREE]], %{{.*}}[3, 1]
// CHECK-NEXT: llvm.insertvalue %[[THREE]], %{{.*}}[4, 0]
func.func @static(%m: memref<6xf32>, %shape: memref<2xi64>) -> memref<2x3xf32> {
  %r = memref.reshape %m(%shape) : (memref<6xf32>, memref<2xi64>) -> memref<2x3xf32>
  return %r : memref<2x3xf32>
}

// CHECK-LABEL: llvm.func @dynamic
// CHECK: %[[FOUR:.*]] = llvm.mlir.constant(4 : i64)
// CHECK: %[[NARROW:.*]] = llvm.load %{{.*}} : !llvm.ptr -> i16
// CHECK-NEXT: %[[SIZE:.*]] = llvm.zext %[[NARROW]] : i16 to i64
// CHECK-NEXT: %[[STRIDE:.*]] = llvm.mul %[[SIZE]], %[[FOUR]]
// CHECK: llvm.insertvalue %[[SIZE]], %{{.*}}[3, 1]
// CHECK: llvm.insertvalue %[[STRIDE]], %{{.*}}[4, 0]
func.func @dynamic(%m: memref<?xf32>, %shape: memref<3xi16>) -> memref<2x?x4xf32> {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<3xi16>) -> memref<2x?x4xf32>
  return %r : memref<2x?x4xf32>
}

// The loop counts down from the shape's length, and the descriptor returns on the heap.
// CHECK-LABEL: llvm.func @unknown_length
// CHECK: llvm.br ^[[TEST:.*]](%arg8, %{{.*}} : i64, i64)
// CHECK: ^[[TEST]](%[[LEFT:.*]]: i64, %[[STRIDE:.*]]: i64)
// CHECK: llvm.icmp "sgt" %[[LEFT]]
// CHECK: llvm.store %[[STRIDE]]
// CHECK: llvm.call @malloc
func.func @unknown_length(%m: memref<?xf32>, %shape: memref<?xindex>) -> memref<*xf32> {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<?xindex>) -> memref<*xf32>
  return %r : memref<*xf32>
}
