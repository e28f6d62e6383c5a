// RUN: minimlir-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @functions
// CHECK-DAG: arith.constant dense<[0.000000e+00, 3.000000e+00]> : vector<2xf32>
// CHECK-DAG: arith.constant 5.120000e+02 : f64
// CHECK-NOT: math.
// CHECK: return
func.func @functions() -> (vector<2xf32>, f64) {
  %powers = arith.constant dense<[1.0, 8.0]> : vector<2xf32>
  %two = arith.constant 2.0 : f64
  %nine = arith.constant 9.0 : f64
  %0 = math.log2 %powers : vector<2xf32>
  %1 = math.powf %two, %nine : f64
  return %0, %1 : vector<2xf32>, f64
}

// CHECK-LABEL: @outside_the_domain
// CHECK: math.sqrt
// CHECK-NEXT: math.ipowi
func.func @outside_the_domain() -> (f32, i8) {
  %negative = arith.constant -1.0 : f32
  %zero = arith.constant 0 : i8
  %minus_one = arith.constant -1 : i8
  %0 = math.sqrt %negative : f32
  %1 = math.ipowi %zero, %minus_one : i8
  return %0, %1 : f32, i8
}
