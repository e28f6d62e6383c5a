// RUN: minimlir-opt %s --canonicalize=test-convergence | filecheck %s

// CHECK-LABEL: @offsets
// CHECK-NEXT: %c7_i8 = arith.constant 7
// CHECK-NEXT: arith.subi %c7_i8, %arg0 overflow<nsw> : i8
func.func @offsets(%x: i8) -> i8 {
  %c3 = arith.constant 3 : i8
  %c10 = arith.constant 10 : i8
  %0 = arith.addi %c3, %x overflow<nsw> : i8
  %1 = arith.subi %c10, %0 overflow<nsw, nuw> : i8
  return %1 : i8
}

// For x = -100 neither sum wraps, but x + -56 does.
// CHECK-LABEL: @constants_that_wrap
// CHECK: arith.addi %arg0, %c-56_i8 : i8
func.func @constants_that_wrap(%x: i8) -> i8 {
  %c100 = arith.constant 100 : i8
  %0 = arith.addi %x, %c100 overflow<nsw> : i8
  %1 = arith.addi %0, %c100 overflow<nsw> : i8
  return %1 : i8
}

// CHECK-LABEL: @round_trips
// CHECK-NEXT: %0 = arith.index_cast %arg1 : index to i8
// CHECK-NEXT: %1 = arith.index_cast %0 : i8 to index
// CHECK-NEXT: return %arg0, %1
func.func @round_trips(%narrow: i8, %wide: index) -> (i8, index) {
  %0 = arith.index_cast %narrow : i8 to index
  %1 = arith.index_cast %0 : index to i8
  %2 = arith.index_cast %wide : index to i8
  %3 = arith.index_cast %2 : i8 to index
  return %1, %3 : i8, index
}

// CHECK-LABEL: @rounds_twice
// CHECK-NEXT: arith.sitofp %arg0 : i32 to f32
// CHECK-NEXT: arith.sitofp %arg1 : i64 to f64
// CHECK-NEXT: arith.truncf
func.func @rounds_twice(%exact: i32, %rounded: i64) -> (f32, f32) {
  %0 = arith.sitofp %exact : i32 to f64
  %1 = arith.truncf %0 : f64 to f32
  %2 = arith.sitofp %rounded : i64 to f64
  %3 = arith.truncf %2 : f64 to f32
  return %1, %3 : f32, f32
}

// 2^24 + 1 rounds to 2^24, so the second comparison is not one of integers.
// CHECK-LABEL: @converted_comparisons
// CHECK: arith.cmpi slt, %arg0, %c-4_i32
// CHECK-NEXT: arith.cmpf oeq
func.func @converted_comparisons(%n: i32) -> (i1, i1) {
  %small = arith.constant -4.5 : f32
  %large = arith.constant 16777216.0 : f32
  %x = arith.sitofp %n : i32 to f32
  %0 = arith.cmpf ole, %x, %small : f32
  %1 = arith.cmpf oeq, %x, %large : f32
  return %0, %1 : i1, i1
}

// CHECK-LABEL: @negated_choice
// CHECK-NEXT: %0 = arith.cmpi uge, %arg0, %arg1
// CHECK-NEXT: arith.extui %0 : i1 to i8
func.func @negated_choice(%x: i8, %y: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %0 = arith.cmpi ult, %x, %y : i8
  %1 = arith.select %0, %c0, %c1 : i8
  return %1 : i8
}

// CHECK-LABEL: @undefined_stays
// CHECK: arith.divsi
// CHECK-NEXT: arith.shli
func.func @undefined_stays() -> (i8, i8) {
  %lowest = arith.constant -128 : i8
  %minus_one = arith.constant -1 : i8
  %0 = arith.divsi %lowest, %minus_one : i8
  %1 = arith.shli %minus_one, %lowest : i8
  return %0, %1 : i8, i8
}

// CHECK-LABEL: @poison_spreads
// CHECK-NEXT: %0 = ub.poison : i16
// CHECK-NEXT: return %0, %arg1
func.func @poison_spreads(%c: i1, %x: i8) -> (i16, i8) {
  %poison = ub.poison : i8
  %0 = arith.muli %x, %poison : i8
  %1 = arith.extui %0 : i8 to i16
  %2 = arith.select %c, %poison, %x : i8
  return %1, %2 : i16, i8
}

// CHECK-LABEL: @every_format
// CHECK-DAG: 0x3FFD5555555555555555555555555555 : f128
// CHECK-DAG: 0x7F : f8E4M3FN
// CHECK-DAG: dense<4> : tensor<1000000x1000000xi128>
func.func @every_format() -> (f128, f8E4M3FN, tensor<1000000x1000000xi128>) {
  %one = arith.constant 1.0 : f128
  %three = arith.constant 3.0 : f128
  %largest = arith.constant 448.0 : f8E4M3FN
  %splat = arith.constant dense<2> : tensor<1000000x1000000xi128>
  %0 = arith.divf %one, %three : f128
  %1 = arith.addf %largest, %largest : f8E4M3FN
  %2 = arith.muli %splat, %splat : tensor<1000000x1000000xi128>
  return %0, %1, %2 : f128, f8E4M3FN, tensor<1000000x1000000xi128>
}

// CHECK-LABEL: @casts_that_drop_an_encoding
// CHECK-NEXT: arith.extsi
// CHECK-NEXT: arith.trunci
func.func @casts_that_drop_an_encoding(%x: tensor<4xi8, "e">) -> tensor<4xi8> {
  %0 = arith.extsi %x : tensor<4xi8, "e"> to tensor<4xi32>
  %1 = arith.trunci %0 : tensor<4xi32> to tensor<4xi8>
  return %1 : tensor<4xi8>
}
