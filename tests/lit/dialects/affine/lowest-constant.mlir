// RUN: minimlir-opt %s --mlir-print-local-scope | minimlir-opt --mlir-print-local-scope | filecheck %s

// CHECK: affine_map<(d0) -> ((-9223372036854775807 - 1), d0 * (-9223372036854775807 - 1))>
func.func private @f() attributes {
  map = affine_map<(i) -> (-9223372036854775807 - 1, i * -9223372036854775808)>
}

// A loop's bound is an integer, and no expression.
// CHECK: affine.for %{{.*}} = -9223372036854775808 to 0
func.func @loop() {
  affine.for %i = -9223372036854775808 to 0 {
  }
  return
}
