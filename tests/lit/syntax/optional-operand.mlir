// RUN: minimlir-opt %s --verify-roundtrip | filecheck %s

// MLIR would take %c1 for the operand of a bare print.
// CHECK: vector.print punctuation <newline>{{$}}
// CHECK-NEXT: %c1 = arith.constant 1
// CHECK-NEXT: vector.print %c1
func.func @next_op_is_no_operand() {
  vector.print
  %one = arith.constant 1 : index
  vector.print %one : index
  return
}
