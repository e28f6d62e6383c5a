// RUN: minimlir-opt %s --split-input-file --verify-diagnostics --one-shot-bufferize | FileCheck %s

// CHECK-LABEL: @in_place
// CHECK: %[[BUFFER:.*]] = memref.alloc()
// CHECK-NEXT: %[[CAST:.*]] = memref.cast %[[BUFFER]]
// CHECK-NEXT: memref.store %arg0, %[[CAST]][]
// CHECK-NEXT: memref.load %[[BUFFER]][]
func.func @in_place(%x: f32) -> f32 {
  %empty = tensor.empty() : tensor<f32>
  %t = "bufferization.with_buffers"(%empty) <{written = array<i64: 0>, unread = array<i64: 0>, elementwise = array<i64>}> ({
  ^bb0(%m: memref<f32, strided<[], offset: ?>>):
    memref.store %x, %m[] : memref<f32, strided<[], offset: ?>>
    "bufferization.yield"() : () -> ()
  }) : (tensor<f32>) -> tensor<f32>
  %y = tensor.extract %t[] : tensor<f32>
  return %y : f32
}

// -----

func.func @no_such_destination(%t: tensor<f32>) {
  // expected-error @+1 {{needs distinct tensor operands as its destinations}}
  %u = "bufferization.with_buffers"(%t) <{written = array<i64: 1>, unread = array<i64>, elementwise = array<i64>}> ({
  ^bb0(%m: memref<f32, strided<[], offset: ?>>):
    "bufferization.yield"() : () -> ()
  }) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @assumes_a_layout(%t: tensor<f32>) {
  // expected-error @+1 {{body's arguments}}
  "bufferization.with_buffers"(%t) <{written = array<i64>, unread = array<i64>, elementwise = array<i64>}> ({
  ^bb0(%m: memref<f32>):
    "bufferization.yield"() : () -> ()
  }) : (tensor<f32>) -> ()
  return
}
