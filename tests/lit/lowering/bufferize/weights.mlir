// RUN: minimlir-opt %s --absorb-transposes --compare-each | filecheck %s --check-prefix=ABSORB
// RUN: minimlir-opt %s --fold-weights --compare-each | filecheck %s --check-prefix=FOLD
// RUN: minimlir-opt %s --eliminate-empty-tensors --compare-each | filecheck %s --check-prefix=EMPTY

// ABSORB:       affine_map<(d0, d1, d2) -> (d1, d2)>
// ABSORB-LABEL: func @linear
// ABSORB-NOT:   linalg.transpose
// ABSORB:       linalg.generic
// FOLD-LABEL:   func @linear
// FOLD:         dense<{{\[\[}}1, 4], [2, 5], [3, 6]]> : tensor<3x2xi32>
// FOLD-NOT:     linalg.transpose
// FOLD:         linalg.generic
func.func @linear(%x: tensor<4x3xi32>, %start: tensor<4x2xi32>) -> tensor<4x2xi32> {
  %weights = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %empty = tensor.empty() : tensor<3x2xi32>
  %turned = linalg.transpose ins(%weights : tensor<2x3xi32>) outs(%empty : tensor<3x2xi32>) permutation = [1, 0]
  %product = linalg.matmul ins(%x, %turned : tensor<4x3xi32>, tensor<3x2xi32>) outs(%start : tensor<4x2xi32>) -> tensor<4x2xi32>
  return %product : tensor<4x2xi32>
}

// EMPTY-LABEL: func @into_a_slice
// EMPTY:       %[[SLICE:.*]] = tensor.extract_slice %arg1[2] [4] [1]
// EMPTY:       linalg.exp ins(%arg0 : tensor<4xf32>) outs(%[[SLICE]] : tensor<4xf32>)
func.func @into_a_slice(%x: tensor<4xf32>, %whole: tensor<8xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %exp = linalg.exp ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %all = tensor.insert_slice %exp into %whole[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %all : tensor<8xf32>
}
