// RUN: minimlir-opt %s --convert-linalg-to-loops --verify-diagnostics

func.func @fill(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  // expected-error @+1 {{it has tensor<4xf32>}}
  %0 = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
