// RUN: minimlir-opt %s --convert-elementwise-to-linalg --compare-each | FileCheck %s --check-prefix=MAP
// RUN: minimlir-opt %s --convert-tensor-to-linalg --compare-each | FileCheck %s --check-prefix=PAD

// MAP-LABEL: @compare(
// MAP: %[[EMPTY:.*]] = tensor.empty(%dim) : tensor<?x2xi1>
// MAP: linalg.generic {{.*}} outs(%[[EMPTY]]
// MAP: arith.cmpf olt, %{{.*}} : f32
// PAD: arith.cmpf olt, %arg0, %arg1 : tensor<?x2xf32>
func.func @compare(%a: tensor<?x2xf32>, %b: tensor<?x2xf32>) -> tensor<?x2xi1> {
  %less = arith.cmpf olt, %a, %b : tensor<?x2xf32>
  return %less : tensor<?x2xi1>
}

// MAP: tensor.pad
// PAD-LABEL: @one_value(
// PAD: %[[BORDER:.*]] = linalg.fill ins(%arg1
// PAD: tensor.insert_slice %arg0 into %[[BORDER]][1] [%dim] [1]
func.func @one_value(%t: tensor<?xf32>, %x: f32) -> tensor<?xf32> {
  %padded = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %padded : tensor<?xf32>
}

// PAD-LABEL: @by_index(
// PAD: linalg.generic
// PAD: scf.if
// PAD-NEXT: tensor.extract %arg0
func.func @by_index(%t: tensor<2xindex>) -> tensor<5xindex> {
  %padded = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<2xindex> to tensor<5xindex>
  return %padded : tensor<5xindex>
}
