// RUN: minimlir-opt %s --split-input-file --verify-roundtrip --verify-diagnostics \
// RUN:   --stablehlo-legalize-to-linalg | filecheck %s

// CHECK-LABEL: @only_the_first_of_a_sort_are_kept
// CHECK: tensor.empty() : tensor<2xf32>
// CHECK: tensor.empty() : tensor<2x6xf32>
// CHECK-NOT: stablehlo
func.func @only_the_first_of_a_sort_are_kept(%x: tensor<1000xf32>) -> tensor<2xf32> {
  %sorted = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = func.call @less(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<1000xf32>) -> tensor<1000xf32>
  %first = stablehlo.slice %sorted [0:2] : (tensor<1000xf32>) -> tensor<2xf32>
  return %first : tensor<2xf32>
}
func.func private @less(%a: tensor<f32>, %b: tensor<f32>) -> tensor<i1> {
  %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %less : tensor<i1>
}

// -----

// CHECK: func.func private @mine(tensor<?xf32>) -> tensor<?xf32>
// CHECK: call @mine
func.func @custom_call(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.custom_call @mine(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @lapack(%x: tensor<4x4xf32>) {
  // expected-error @below {{needs LAPACK, which minimlir does not use; it comes from jax.numpy.linalg.eigh}}
  %y = stablehlo.custom_call @lapack_ssyevd_ffi(%x) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @collective(%x: tensor<4xf32>) {
  // expected-error @below {{it comes from jax.lax.psum}}
  %y = "stablehlo.all_gather"(%x) : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

// expected-error @below {{only for quantised types}}
func.func private @quantised(tensor<4x!quant.uniform<i8:f32, 0.5>>)

// -----

func.func @dynamic(%x: tensor<?xf32>) {
  // expected-error @below {{has a dynamic shape}}
  %y = stablehlo.negate %x : tensor<?xf32>
  return
}

// -----

func.func @wrong_shape(%x: tensor<2x3xf32>) {
  // expected-error @below {{gives tensor<3x2xf32>, not tensor<2x3xf32>}}
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @wrong_rank(%x: tensor<2x3xf32>) {
  // expected-error @below {{has attributes, operands and results that do not fit}}
  %y = stablehlo.reverse %x, dims = [2] : tensor<2x3xf32>
  return
}

// -----

func.func @wrong_type(%x: tensor<2xi32>) {
  // expected-error @below {{must be a float}}
  %y = stablehlo.exponential %x : tensor<2xi32>
  return
}
