// RUN: minimlir-opt %s --split-input-file --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --split-input-file --verify-diagnostics --mlir-print-op-generic \
// RUN:   | minimlir-opt --split-input-file | filecheck %s

// CHECK-LABEL: @forms
func.func @forms(%a: tensor<?x7xf32>, %b: tensor<4x?x?x2xf32>, %p: f32, %n: index, %m: memref<4xf32>) {
  // CHECK: %pack = linalg.pack %arg0 padding_value(%arg2 : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%arg3, 2] into %arg1 : tensor<?x7xf32> -> tensor<4x?x?x2xf32>
  %0 = linalg.pack %a padding_value(%p : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 2] into %b : tensor<?x7xf32> -> tensor<4x?x?x2xf32>
  // CHECK: %unpack = linalg.unpack %arg0 inner_dims_pos = [] inner_tiles = [] into %arg0 {tag} :
  %1 = linalg.unpack %a inner_dims_pos = [] inner_tiles = [] into %a {tag} : tensor<?x7xf32> -> tensor<?x7xf32>
  // CHECK: = linalg.softmax dimension(1) ins(%arg0 : tensor<?x7xf32>) outs(%arg0 : tensor<?x7xf32>) -> tensor<?x7xf32>
  %2 = linalg.softmax dimension(1) ins(%a : tensor<?x7xf32>) outs(%a : tensor<?x7xf32>) -> tensor<?x7xf32>
  // CHECK: linalg.softmax dimension(0) ins(%arg4 : memref<4xf32>) outs(%arg4 : memref<4xf32>){{$}}
  linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

// An argument's attribute starts no alias, but uses one that is there.
// CHECK: @layouts(%arg0: f32 {a.b = affine_map<(d0) -> (d0 + 5)>, a.c = #map})
// CHECK: linalg.yield{{$}}
func.func @layouts(%x: f32 {a.b = affine_map<(i) -> (i + 5)>, a.c = affine_map<() -> ()>}) {
  linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} ins(%x : f32) {
  ^bb0(%in: f32):
    linalg.yield
  }
  return
}

// -----

func.func @f(%a: tensor<7xf32>, %b: tensor<4x2xf32>) {
  // expected-error @+1 {{needs a padding_value, as 2 does not divide 7}}
  %0 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b : tensor<7xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<7xf32>, %b: tensor<5x2xf32>) {
  // expected-error @+1 {{needs a packed type like tensor<4x2xf32>}}
  %0 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [2] into %a : tensor<5x2xf32> -> tensor<7xf32>
  return
}

// -----

func.func @f(%a: tensor<8xf32>, %b: tensor<4x2xf32>) {
  // expected-error @+1 {{needs a different dimension of tensor<8xf32> for each tile size}}
  %0 = linalg.pack %a inner_dims_pos = [1] inner_tiles = [2] into %b : tensor<8xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @f(%a: memref<8xf32>) {
  // expected-error @+1 {{asks for dimension 1, which memref<8xf32> lacks}}
  linalg.softmax dimension(1) ins(%a : memref<8xf32>) outs(%a : memref<8xf32>)
  return
}
