// RUN: minimlir-opt %s --verify-roundtrip | filecheck %s

// CHECK: vector.print{{$}}
// CHECK-NEXT: %c1 = arith.constant 1
// CHECK-NEXT: vector.print %c1
func.func @next_op_is_no_operand() {
  vector.print
  %one = arith.constant 1 : index
  vector.print %one : index
  return
}
