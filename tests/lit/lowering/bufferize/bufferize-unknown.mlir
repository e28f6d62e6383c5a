// RUN: not minimlir-opt %s --allow-unregistered-dialect --one-shot-bufferize 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: minimlir-opt %s --allow-unregistered-dialect --one-shot-bufferize="allow-unknown-ops unknown-type-conversion=identity-layout-map" | FileCheck %s

// CHECK: %[[T:.*]] = "other.make"() : () -> tensor<4xi32>
// CHECK-NEXT: %[[B:.*]] = bufferization.to_buffer %[[T]] : tensor<4xi32> to memref<4xi32>
// CHECK-NEXT: memref.load %[[B]]
func.func @f(%i: index) -> i32 {
  // REFUSED: .mlir:9:8: error: 'other.make' op cannot be bufferized, and it has tensor<4xi32>
  %t = "other.make"() : () -> tensor<4xi32>
  %x = tensor.extract %t[%i] : tensor<4xi32>
  return %x : i32
}
