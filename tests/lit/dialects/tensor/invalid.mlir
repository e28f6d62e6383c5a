// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{cannot cast}}
  %0 = tensor.cast %a : tensor<4xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{needs 1 index for tensor<4xf32>, but has 0}}
  %0 = tensor.extract %a[] : tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs 1 dynamic size, but has 0}}
  %0 = tensor.empty() : tensor<?xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{the slice's type must be tensor<2xf32>}}
  %0 = tensor.extract_slice %a[0] [2] [1] : tensor<4xf32> to tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{result type must be tensor<8xf32>}}
  %0 = tensor.concat dim(0) %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<9xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{makes a size of 6, not 5}}
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<2x3xf32> into tensor<5xf32>
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @+1 {{needs the same shape and elements}}
  %0 = bufferization.to_tensor %a : memref<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{a block needs at least a terminator}}
  %0 = tensor.pad %a low[1] high[1] {
  ^bb0(%i: index):
  } : tensor<4xf32> to tensor<6xf32>
  return
}

// -----

func.func @f() {
  %0 = tensor.generate {
  ^bb0(%i: index):
    // expected-error @+1 {{ends its block, but is not a terminator}}
    %1 = arith.addi %i, %i : index
  } : tensor<4xindex>
  return
}
