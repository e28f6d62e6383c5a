// RUN: minimlir-opt %s --linalg-fold-unit-extent-dims | FileCheck %s --check-prefix=RESHAPES
// RUN: minimlir-opt %s --linalg-fold-unit-extent-dims=use-rank-reducing-slices | FileCheck %s --check-prefix=SLICES
// RUN: minimlir-opt %s --linalg-generalize-named-ops --linalg-specialize-generic-ops | FileCheck %s --check-prefix=NAMED
// RUN: minimlir-opt %s --fold-tensor-subset-ops | FileCheck %s --check-prefix=SUBSETS

// RESHAPES-LABEL: @row
// RESHAPES: tensor.collapse_shape %arg0 {{\[\[}}0, 1]] : tensor<1x?xindex> into tensor<?xindex>
// RESHAPES: iterator_types = ["parallel"]
// RESHAPES: linalg.index 0
// RESHAPES: tensor.expand_shape
// SLICES-LABEL: @row
// SLICES: tensor.extract_slice {{.*}} : tensor<1x?xindex> to tensor<?xindex>
// SLICES: tensor.insert_slice {{.*}} : tensor<?xindex> into tensor<1x?xindex>
// NAMED-LABEL: @row
// NAMED: linalg.generic
func.func @row(%x: tensor<1x?xindex>) -> tensor<1x?xindex> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%x : tensor<1x?xindex>) {
  ^bb0(%old: index):
    %j = linalg.index 1 : index
    linalg.yield %j : index
  } -> tensor<1x?xindex>
  return %0 : tensor<1x?xindex>
}

// NAMED-LABEL: @names
// NAMED: linalg.fill
// NAMED-NEXT: linalg.copy
// NAMED-NEXT: linalg.transpose {{.*}} permutation = [1, 2, 0]
// NAMED-NEXT: linalg.broadcast {{.*}} dimensions = [1]
// NAMED-NEXT: linalg.reciprocal
// NAMED-NEXT: linalg.matmul indexing_maps
// NAMED-NEXT: linalg.conv_1d_nwc_wcf {dilations = dense<3> : tensor<1xi64>, strides = dense<2> : tensor<1xi64>}
// NAMED-NEXT: linalg.generic
func.func @names(%v: f32, %a: memref<?x?xf32>, %b: memref<?x?xf32>, %x: memref<?x?x?xf32>, %y: memref<?x?x?xf32>) {
  linalg.fill ins(%v : f32) outs(%a : memref<?x?xf32>)
  linalg.copy ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  linalg.transpose ins(%x : memref<?x?x?xf32>) outs(%y : memref<?x?x?xf32>) permutation = [1, 2, 0]
  linalg.broadcast ins(%a : memref<?x?xf32>) outs(%x : memref<?x?x?xf32>) dimensions = [1]
  linalg.reciprocal ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %a : memref<?x?xf32>, memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
    ins(%x, %x : memref<?x?x?xf32>, memref<?x?x?xf32>) outs(%y : memref<?x?x?xf32>)
  // No name has a place for the flags.
  linalg.map { arith.addf {fastmath = #arith.fastmath<nnan>} } ins(%a, %a : memref<?x?xf32>, memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  return
}

// SUBSETS-LABEL: @column
// SUBSETS-NOT: slice
// SUBSETS: vector.transfer_read %arg0[%{{.*}}, %arg1], {{.*}} permutation_map
// SUBSETS-NEXT: vector.transfer_write %{{.*}}, %arg0[%arg1, %{{.*}}]
// SUBSETS-NEXT: return
func.func @column(%t: tensor<8x8xf32>, %i: index, %p: f32) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %s = tensor.extract_slice %t[2, %i] [4, 1] [1, 1] : tensor<8x8xf32> to tensor<4xf32>
  %v = vector.transfer_read %s[%c0], %p : tensor<4xf32>, vector<4xf32>
  %w = vector.transfer_write %v, %s[%c0] : vector<4xf32>, tensor<4xf32>
  %r = tensor.insert_slice %w into %t[%i, 1] [1, 4] [1, 1] : tensor<4xf32> into tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
