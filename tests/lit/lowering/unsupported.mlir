// RUN: minimlir-opt %s --lower-to-llvm --split-input-file --verify-diagnostics --allow-unregistered-dialect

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

// -----

// expected-error @+1 {{cannot be lowered: has 'llvm.signext' on vector<4xi8>, but it needs}}
func.func private @misplaced_attribute(vector<4xi8> {llvm.signext})

// -----

// expected-error @+1 {{has no body, so it cannot have internal linkage}}
func.func private @misplaced_linkage() attributes {llvm.linkage = #llvm.linkage<internal>}

// -----

func.func @foreign_return(%x: i32) -> f32 {
  // expected-error @+1 {{operand must have the types (f32), not (i32)}}
  llvm.return %x : i32
}

// -----

func.func @bare(%m: memref<4xf32>) attributes {llvm.bareptr} {
  // expected-error @+1 {{a calling convention of its own can only be called by name}}
  %f = func.constant @bare : (memref<4xf32>) -> ()
  return
}

// -----

func.func @aligned() {
  %most = memref.alloca() {alignment = 1073741824} : memref<f32>
  // expected-error @+1 {{the alignment is over the limit of 1073741824}}
  %over = memref.alloca() {alignment = 2147483648} : memref<f32>
  return
}

// -----

func.func @widest_product(%x: i8192) {
  // expected-error @+1 {{the width of the whole product is over the limit of 8192}}
  %low, %high = arith.mului_extended %x, %x : i8192
  return
}
