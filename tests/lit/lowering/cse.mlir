// RUN: minimlir-opt %s --cse | filecheck %s

// CHECK-LABEL: @commutative
// CHECK: return %0, %0, %1, %2
func.func @commutative(%a: i32, %b: i32) -> (i32, i32, i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.subi %a, %b : i32
  %3 = arith.subi %b, %a : i32
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

// CHECK-LABEL: @reads_agree_until_a_write
// CHECK: return %0, %0, %1
func.func @reads_agree_until_a_write(%m: memref<i32>, %c: i1, %x: i32) -> (i32, i32, i32) {
  %0 = memref.load %m[] : memref<i32>
  %1 = memref.load %m[] : memref<i32>
  scf.if %c {
    memref.store %x, %m[] : memref<i32>
  }
  %2 = memref.load %m[] : memref<i32>
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: @allocations_differ
// CHECK: return %alloc, %alloc_0
func.func @allocations_differ() -> (memref<i32>, memref<i32>) {
  %0 = memref.alloc() : memref<i32>
  %1 = memref.alloc() : memref<i32>
  return %0, %1 : memref<i32>, memref<i32>
}

// CHECK-LABEL: @only_dominators_are_shared
// CHECK: return %0, %1
// CHECK: return %0, %2
func.func @only_dominators_are_shared(%a: i32, %c: i1) -> (i32, i32) {
  %0 = arith.addi %a, %a : i32
  cf.cond_br %c, ^left, ^right
^left:
  %1 = arith.addi %a, %a : i32
  %2 = arith.muli %a, %a : i32
  return %1, %2 : i32, i32
^right:
  %3 = arith.muli %a, %a : i32
  return %0, %3 : i32, i32
}

// CHECK-LABEL: @regions_are_compared
// CHECK: return %0, %0, %1
func.func @regions_are_compared(%c: i1, %a: i32, %b: i32) -> (i32, i32, i32) {
  %0 = scf.if %c -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }
  %1 = scf.if %c -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }
  %2 = scf.if %c -> i32 { scf.yield %b : i32 } else { scf.yield %a : i32 }
  return %0, %1, %2 : i32, i32, i32
}
