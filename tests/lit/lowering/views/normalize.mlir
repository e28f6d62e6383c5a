// RUN: minimlir-opt %s --normalize-memrefs --allow-unregistered-dialect --mlir-print-local-scope | filecheck %s

!tiled = memref<10xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>

// CHECK: func.func private @elsewhere(memref<3x4xf32>) -> memref<3x4xf32>
func.func private @elsewhere(!tiled) -> !tiled

// CHECK-LABEL: @carried(%arg0: index) -> (memref<3x4xf32>, f32, index)
// CHECK: memref.alloca() : memref<3x4xf32>
// CHECK: scf.for {{.*}} -> (memref<3x4xf32>)
// CHECK: call @elsewhere(%{{.*}}) : (memref<3x4xf32>) -> memref<3x4xf32>
// CHECK: affine.load %{{.*}}[2, 1] : memref<3x4xf32>
// CHECK: return %{{.*}}, %{{.*}}, %c1{{.*}} :
func.func @carried(%n: index) -> (!tiled, f32, index) {
  %first = memref.alloca() : !tiled
  %last = scf.for %i = %n to %n step %n iter_args(%m = %first) -> !tiled {
    %next = func.call @elsewhere(%m) : (!tiled) -> !tiled
    scf.yield %next : !tiled
  }
  %x = affine.load %last[9] : !tiled
  %rank = memref.rank %last : !tiled
  return %last, %x, %rank : !tiled, f32, index
}

// An op that might rely on the layout holds back its function and the callers.
// CHECK-LABEL: @opaque(%arg0: memref<10xf32, affine_map
func.func @opaque(%m: !tiled) {
  "some.use"(%m) : (!tiled) -> ()
  return
}

// CHECK-LABEL: @caller(%arg0: memref<10xf32, affine_map{{.*}}, %arg1: memref<3x2xf32>)
func.func @caller(%m: !tiled, %other: memref<2x3xf32, affine_map<(i, j) -> (j, i)>>) {
  call @opaque(%m) : (!tiled) -> ()
  return
}

// CHECK-LABEL: @address_taken(%arg0: memref<10xf32, affine_map
func.func @address_taken(%m: !tiled) {
  %f = func.constant @address_taken : (!tiled) -> ()
  return
}

// CHECK-LABEL: @reinterpreted
// CHECK: memref.reinterpret_cast %arg0 to offset: [0], sizes: [17], strides: [1] : memref<40xf32> to memref<17xf32>
// CHECK: affine.load %{{.*}}[15] : memref<17xf32>
func.func @reinterpreted(%m: memref<40xf32>) -> f32 {
  %r = memref.reinterpret_cast %m to offset: [4], sizes: [2, 3], strides: [10, 1] : memref<40xf32> to memref<2x3xf32, strided<[10, 1], offset: 4>>
  %x = affine.load %r[1, 1] : memref<2x3xf32, strided<[10, 1], offset: 4>>
  return %x : f32
}

// CHECK-LABEL: @reversed(%arg0: memref<8xf32>, %arg1: memref<8xf32, affine_map<(d0) -> (d0 - 1)>>)
func.func @reversed(%a: memref<8xf32, affine_map<(i) -> (7 - i)>>, %b: memref<8xf32, affine_map<(i) -> (i - 1)>>) {
  return
}
