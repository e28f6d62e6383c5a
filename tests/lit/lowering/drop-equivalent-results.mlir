// RUN: minimlir-opt %s --drop-equivalent-buffer-results | FileCheck %s

// CHECK: @fill(%arg0: memref<4xf32>, %arg1: f32) -> f32
func.func private @fill(%a: memref<4xf32>, %x: f32) -> (memref<?xf32>, f32) {
  %b = memref.cast %a : memref<4xf32> to memref<?xf32>
  return %b, %x : memref<?xf32>, f32
}

// A public function keeps its signature.
//      CHECK: %[[X:.*]] = call @fill
// CHECK-NEXT: %[[A:.*]] = memref.cast %arg0
// CHECK-NEXT: return %[[A]], %[[X]]
func.func @main(%a: memref<4xf32>, %x: f32) -> (memref<?xf32>, f32) {
  %b, %y = call @fill(%a, %x) : (memref<4xf32>, f32) -> (memref<?xf32>, f32)
  return %b, %y : memref<?xf32>, f32
}
