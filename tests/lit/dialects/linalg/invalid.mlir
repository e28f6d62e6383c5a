// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @f(%x0: memref<?x3xf32>, %x1: memref<4xf32>, %x2: memref<4xf32>) {
  // expected-error @+1 {{needs size 3 for dimension 0 of operand #1 (the loop d1), but has 4}}
  linalg.matvec ins(%x0, %x1 : memref<?x3xf32>, memref<4xf32>) outs(%x2 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<2xf32>, %x2: memref<4xf32>) {
  // expected-error @+1 {{by d0 + d1, which reaches 4 in a size of 4}}
  linalg.conv_1d ins(%x0, %x1 : memref<4xf32>, memref<2xf32>) outs(%x2 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4x4xf32>, %x2: memref<4x4xf32>) {
  // expected-error @+1 {{needs rank 2 for operand #0}}
  linalg.matmul ins(%x0, %x1 : memref<4xf32>, memref<4x4xf32>) outs(%x2 : memref<4x4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4xf32>) {
  // expected-error @+1 {{needs 2 inputs and 1 output, but has 1 and 1}}
  linalg.add ins(%x0 : memref<4xf32>) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4xf16>, %x2: memref<4xf32>) {
  // expected-error @+1 {{cannot compute 'add' on (f32, f16)}}
  linalg.add ins(%x0, %x1 : memref<4xf32>, memref<4xf16>) outs(%x2 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: f64, %x1: memref<4xf32>) {
  // expected-error @+1 {{computes f64, but its output holds f32}}
  linalg.fill ins(%x0 : f64) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xindex>, %x1: memref<4xf32>) {
  // expected-error @+1 {{cannot convert index to f32}}
  linalg.copy ins(%x0 : memref<4xindex>) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: tensor<4xf32>, %x1: memref<4xf32>) {
  // expected-error @+1 {{cannot mix memrefs and tensors}}
  linalg.copy ins(%x0 : tensor<4xf32>) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4x4xf32>, %x1: memref<4x4xf32>) {
  // expected-error @+1 {{needs a permutation of 2 dimensions, but has [1, 1]}}
  linalg.transpose ins(%x0 : memref<4x4xf32>) outs(%x1 : memref<4x4xf32>) permutation = [1, 1]
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4x4xf32>) {
  // expected-error @+1 {{needs distinct dimensions below 2, but has [2]}}
  linalg.broadcast ins(%x0 : memref<4xf32>) outs(%x1 : memref<4x4xf32>) dimensions = [2]
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4xf32>) {
  // expected-error @+1 {{'arith.addf' op needs 2 operands, but has 1}}
  linalg.map { arith.addf } ins(%x0 : memref<4xf32>) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4xf32>) {
  // expected-error @+1 {{needs either a body or the name of an op}}
  linalg.map ins(%x0 : memref<4xf32>) outs(%x1 : memref<4xf32>)
  return
}

// -----

func.func @f(%x0: memref<1x4x1xf32>, %x1: memref<4xf32>, %x2: memref<1x1x1xf32>) {
  // expected-error @+1 {{needs 'strides' to hold 1 x i64}}
  linalg.pooling_nwc_max {strides = dense<1> : tensor<2xi64>} ins(%x0, %x1 : memref<1x4x1xf32>, memref<4xf32>) outs(%x2 : memref<1x1x1xf32>)
  return
}

// -----

func.func @f(%x0: memref<4xf32>, %x1: memref<4xf32>) {
  // expected-error @+1 {{has no size for the loop d0}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (0)>], iterator_types = ["parallel"]} ins(%x0 : memref<4xf32>) outs(%x1 : memref<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }
  return
}

// -----

func.func @no_custom_form(%a: memref<4xf32>, %b: memref<4xi32>) {
  // expected-error @+1 {{'linalg.add' op computes f32, but its output holds i32}}
  "linalg.add"(%a, %a, %b) <{operandSegmentSizes = array<i32: 2, 1>}> ({
  ^body(%x: f32, %y: f32, %old: i32):
    linalg.yield %old : i32
  }) : (memref<4xf32>, memref<4xf32>, memref<4xi32>) -> ()
  return
}

// -----

func.func @negative_loop(%m: memref<4xindex>) {
  linalg.map outs(%m : memref<4xindex>) (%old: index) {
    // expected-error @+1 {{asks for loop -1 of an op with 1 loop}}
    %i = linalg.index -1 : index
    linalg.yield %i : index
  }
  return
}
