// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @+1 {{a signless integer}}
  %0 = arith.addi %x, %x : f32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has a value of type i8, but a result of type i16}}
  %0 = "arith.constant"() <{value = 1 : i8}> : () -> i16
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a signless integer type}}
  %0 = arith.constant 1 : ui8
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{must be a splat}}
  %0 = arith.constant dense<[1, 2]> : vector<[2]xi8>
  return
}

// -----

func.func @f(%x: i16) {
  // expected-error @+1 {{needs a result wider than i16, but has i8}}
  %0 = arith.extsi %x : i16 to i8
  return
}

// -----

func.func @f(%x: f16) {
  // expected-error @+1 {{needs a result narrower than f16}}
  %0 = arith.truncf %x : f16 to bf16
  return
}

// -----

func.func @f(%x: vector<2xi8>) {
  // expected-error @+1 {{to have the same shape}}
  %0 = arith.sitofp %x : vector<2xi8> to vector<3xf32>
  return
}

// -----

func.func @f(%x: i8) {
  // expected-error @+1 {{must cast to index or from it}}
  %0 = arith.index_cast %x : i8 to i16
  return
}

// -----

func.func @f(%x: i8) {
  // expected-error @+1 {{needs types of one width}}
  %0 = arith.bitcast %x : i8 to f16
  return
}

// -----

func.func @f(%x: i8) {
  // expected-error @+1 {{one of eq, ne, slt}}
  %0 = arith.cmpi olt, %x, %x : i8
  return
}

// -----

func.func @f(%c: vector<2xi1>, %x: i8) {
  // expected-error @+1 {{needs a condition of type i1}}
  %0 = arith.select %c, %x, %x : vector<2xi1>, i8
  return
}
