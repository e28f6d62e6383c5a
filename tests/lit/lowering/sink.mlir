// RUN: minimlir-opt %s --control-flow-sink | filecheck %s

// CHECK-LABEL: @only_what_one_branch_uses
// CHECK-NEXT: arith.addi
// CHECK-NEXT: memref.load
// CHECK-NEXT: scf.if
// CHECK-NEXT: arith.muli
// CHECK-NEXT: arith.xori
func.func @only_what_one_branch_uses(%c: i1, %x: i32, %m: memref<i32>) -> i32 {
  %both = arith.addi %x, %x : i32
  %loaded = memref.load %m[] : memref<i32>
  %a = arith.muli %both, %loaded : i32
  %b = arith.xori %a, %x : i32
  %r = scf.if %c -> i32 {
    scf.yield %b : i32
  } else {
    scf.yield %both : i32
  }
  return %r : i32
}
