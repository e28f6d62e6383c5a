// RUN: minimlir-opt %s --split-input-file --convert-tensor-to-linalg --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @shift
// CHECK: %[[BORDER:.*]] = linalg.fill
// CHECK: %[[KEPT:.*]] = tensor.extract_slice %arg0[1] [3] [1]
// CHECK: tensor.insert_slice %[[KEPT]] into %[[BORDER]][0] [3] [1]
func.func @shift(%t: tensor<4xi8>, %x: i8) -> tensor<4xi8> {
  %y = tensor.pad %t low[-1] high[1] { ^at(%i: index): tensor.yield %x : i8 }
    : tensor<4xi8> to tensor<4xi8>
  return %y : tensor<4xi8>
}

// CHECK-LABEL: @past_the_source
// CHECK: %[[BORDER:.*]] = linalg.fill
// CHECK-NEXT: return %[[BORDER]]
func.func @past_the_source(%t: tensor<4xi8>, %x: i8) -> tensor<2xi8> {
  %y = tensor.pad %t low[-5] high[3] { ^at(%i: index): tensor.yield %x : i8 }
    : tensor<4xi8> to tensor<2xi8>
  return %y : tensor<2xi8>
}

// -----

func.func @too_much(%t: tensor<4xi8>, %x: i8) -> tensor<0xi8> {
  // expected-error @below {{crops dimension 0 of size 4 to the size -1}}
  %y = tensor.pad %t low[-2] high[-3] { ^at(%i: index): tensor.yield %x : i8 }
    : tensor<4xi8> to tensor<0xi8>
  return %y : tensor<0xi8>
}
