// RUN: minimlir-opt %s | filecheck %s
// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt | filecheck %s

// CHECK-LABEL: @loops
func.func @loops(%n: index, %k: i8, %more: i1) {
  // CHECK-NEXT: scf.for unsigned %arg3 = %arg1 to %arg1 step %arg1 iter_args(%arg4 = %arg0) -> (index) : i8 {
  %last = scf.for unsigned %i = %k to %k step %k iter_args(%x = %n) -> index : i8 {
    scf.yield %x : index
  }
  // CHECK: scf.while (%arg3 = %arg1) : (i8) -> index {
  %count = scf.while (%x = %k) : (i8) -> index {
    scf.condition(%more) %n : index
  // CHECK: } do {
  // CHECK-NEXT: ^bb0(%arg3: index):
  } do {
  ^body(%y: index):
    scf.yield %k : i8
  // CHECK: } attributes {hot}
  } attributes {hot}
  // CHECK-NEXT: scf.parallel (%arg3) = (%arg0) to (%arg0) step (%arg0) {
  // CHECK-NEXT: scf.reduce
  scf.parallel (%i) = (%n) to (%n) step (%n) {}
  // CHECK: scf.forall (%arg3, %arg4) in (4, %arg0) {
  // CHECK-NEXT: }
  scf.forall (%i, %j) = (0, 0) to (4, %n) step (1, 1) {}
  // CHECK-NEXT: scf.forall (%arg3) = (1) to (%arg0) step (2) {
  scf.forall (%i) = (1) to (%n) step (2) {}
  return
}

// CHECK-LABEL: @conditionals
func.func @conditionals(%n: index, %c: i1) {
  // CHECK-NEXT: scf.if %arg1 {
  // CHECK-NEXT: } {rare}
  scf.if %c { scf.yield } {rare}
  // CHECK-NEXT: scf.index_switch %arg0 -> i1
  // CHECK-NEXT: case -2 {
  // CHECK: default {
  %chosen = scf.index_switch %n -> i1 case -2 { scf.yield %c : i1 } default { scf.yield %c : i1 }
  // CHECK: scf.execute_region -> i1 no_inline {
  %same = scf.execute_region -> (i1) no_inline { scf.yield %c : i1 }
  return
}
