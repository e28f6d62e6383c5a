// RUN: minimlir-opt %s --split-input-file --linalg-fuse-elementwise-ops --compare-each | filecheck %s --check-prefixes=CHECK,GENERIC
// RUN: minimlir-opt %s --split-input-file --fuse-tensor-ops --compare-each | filecheck %s --check-prefixes=CHECK,ANY

#id = affine_map<(i, j) -> (i, j)>
// A reshape between two ops is no obstacle: the consumer gets the producer's loops.
// CHECK-LABEL: func @across_a_reshape
// CHECK:       linalg.generic
// CHECK:         math.exp
// CHECK-NEXT:    arith.negf
// CHECK-NOT:   linalg.generic
// CHECK:       tensor.collapse_shape
func.func @across_a_reshape(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  %wide = tensor.empty() : tensor<2x3xf32>
  %exp = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<2x3xf32>) outs(%wide : tensor<2x3xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = math.exp %in : f32
    linalg.yield %0 : f32
  } -> tensor<2x3xf32>
  %flat = tensor.collapse_shape %exp [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %narrow = tensor.empty() : tensor<6xf32>
  %neg = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                         iterator_types = ["parallel"]}
      ins(%flat : tensor<6xf32>) outs(%narrow : tensor<6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.negf %in : f32
    linalg.yield %0 : f32
  } -> tensor<6xf32>
  return %neg : tensor<6xf32>
}

// -----

// Upstream's pass leaves named ops alone.
// CHECK-LABEL: func @named
// GENERIC:     linalg.exp
// GENERIC:     linalg.add
// ANY:         linalg.generic
// ANY:           math.exp
// ANY-NEXT:      arith.addf
// ANY-NOT:     linalg.add
func.func @named(%x: tensor<4xf32>) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %exp = linalg.exp ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %sum = linalg.add ins(%exp, %x : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  return %sum : tensor<4xf32>
}

// -----

// A product reads each element many times, so a costly producer stays out of it.
// CHECK-LABEL: func @read_often
// CHECK:       linalg.exp
// CHECK:       linalg.matmul
func.func @read_often(%x: tensor<4x4xf32>, %start: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %empty = tensor.empty() : tensor<4x4xf32>
  %exp = linalg.exp ins(%x : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
  %product = linalg.matmul ins(%exp, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%start : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %product : tensor<4x4xf32>
}

// -----

// The type may know a size that `output_shape` gives as a value.
// CHECK-LABEL: func @known_by_its_type
// CHECK:       output_shape [%arg1, 4] : tensor<8xf32> into tensor<2x4xf32>
func.func @known_by_its_type(%x: tensor<8xf32>, %n: index) -> tensor<2x4xf32> {
  %rows = tensor.expand_shape %x [[0, 1]] output_shape [%n, 4] : tensor<8xf32> into tensor<2x4xf32>
  return %rows : tensor<2x4xf32>
}
