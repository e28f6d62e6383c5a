// RUN: minimlir-opt %s --convert-tensor-to-linalg --verify-diagnostics
// RUN: minimlir-opt %s --one-shot-bufferize --verify-diagnostics

func.func @crop(%t: tensor<?xi8>, %x: i8) -> tensor<?xi8> {
  // expected-error @below {{has a border of negative width}}
  %y = tensor.pad %t low[1] high[-1] { ^at(%i: index): tensor.yield %x : i8 }
    : tensor<?xi8> to tensor<?xi8>
  return %y : tensor<?xi8>
}
