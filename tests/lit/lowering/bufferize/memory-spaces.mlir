// RUN: minimlir-opt %s --split-input-file --verify-diagnostics \
// RUN:   --one-shot-bufferize=bufferize-function-boundaries | filecheck %s

// CHECK-LABEL: @moved
// CHECK: %[[FAR:.*]] = memref.alloc() {{.*}} : memref<4xf32, 1>
// CHECK-NEXT: memref.copy %{{.*}}, %[[FAR]]
// CHECK-NEXT: return %[[FAR]]
func.func @moved(%t: tensor<4xf32>) -> memref<4xf32, 1> {
  %m = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32, 1>
  return %m : memref<4xf32, 1>
}

// -----

func.func @either(%c: i1, %t: tensor<4xf32>, %m: memref<4xf32, 1>) -> tensor<4xf32> {
  %far = bufferization.to_tensor %m restrict : memref<4xf32, 1> to tensor<4xf32>
  // expected-error @+1 {{in another memory space}}
  %r = arith.select %c, %t, %far : tensor<4xf32>
  return %r : tensor<4xf32>
}
