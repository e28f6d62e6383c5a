// RUN: minimlir-opt %s --lower-to-llvm --split-input-file --verify-diagnostics --allow-unregistered-dialect

// expected-error @+1 {{'func.func' op cannot be lowered to LLVM: tensors are unsupported}}
func.func private @tensor(tensor<4xf32>)

// -----

func.func @scalable() {
  // expected-error @+1 {{scalable vectors are unsupported}}
  %v = arith.constant dense<0.0> : vector<[4]xf32>
  return
}

// -----

func.func @tiles_before_the_start() {
  // expected-error @+1 {{is not strided}}
  %m = memref.alloc() : memref<8xf32, affine_map<(i) -> (i floordiv 2 - 1, i mod 2)>>
  return
}

// -----

func.func @foreign(%i: index) {
  // expected-error @+1 {{'other.op' op cannot be lowered to LLVM: the other dialect is unsupported}}
  "other.op"(%i) : (index) -> ()
  return
}

// -----

func.func @tiny(%x: f8E5M2) -> f8E5M2 {
  // expected-error @+1 {{computing with f8E5M2 is unsupported}}
  %y = arith.addf %x, %x : f8E5M2
  return %y : f8E5M2
}

// -----

// expected-note @+1 {{the name is taken here}}
func.func private @free(f32)

func.func @clash(%m: memref<f32>) {
  // expected-error @+1 {{this needs @free to be an llvm.func of type}}
  memref.dealloc %m : memref<f32>
  return
}

// -----

func.func @constant_buffer() -> memref<2xi8> {
  // expected-error @+1 {{a constant buffer must be a 'memref.global'}}
  %m = arith.constant dense<8> : memref<2xi8>
  return %m : memref<2xi8>
}

// -----

func.func @too_many_lanes() {
  // expected-error @+1 {{lanes to unroll is over the limit}}
  %v = vector.step : vector<4000000000xindex>
  return
}

// -----

// expected-error @+1 {{the padding of an initial value is over the limit of 16777216}}
memref.global @far_apart : memref<2xi8, strided<[4000000000]>> = dense<[1, 2]>

// -----

func.func @a_call_for_each_lane(%v: vector<1000x1000xf32>) {
  // expected-error @+1 {{the number of lanes to unroll is over the limit}}
  %w = math.log1p %v : vector<1000x1000xf32>
  return
}
