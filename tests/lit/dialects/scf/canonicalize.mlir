// RUN: minimlir-opt %s --canonicalize=test-convergence | filecheck %s

// CHECK-LABEL: @lanes
// CHECK: %[[R:.*]] = scf.for {{.*}} iter_args(%[[A:.*]] = %arg1) -> (f32) {
// CHECK-NEXT: "test.step"(%[[A]], %[[A]], %arg1)
// CHECK: return %[[R]], %[[R]], %arg1
func.func @lanes(%n: index, %x: f32) -> (f32, f32, f32) {
  %end = "test.end"() : () -> index
  %r:4 = scf.for %i = %n to %end step %n iter_args(%a = %x, %twin = %x, %p = %x, %q = %x) -> (f32, f32, f32, f32) {
    %next = "test.step"(%a, %twin, %p) : (f32, f32, f32) -> f32
    scf.yield %next, %next, %q, %p : f32, f32, f32, f32
  }
  return %r#0, %r#1, %r#3 : f32, f32, f32
}

// CHECK-LABEL: @runs_once
// CHECK-NEXT: "test.use"(%arg0)
// CHECK-NEXT: return
func.func @runs_once(%n: index) {
  %c4 = arith.constant 4 : index
  %end = arith.addi %n, %c4 overflow<nsw> : index
  scf.for %i = %n to %end step %c4 { "test.use"(%i) : (index) -> () }
  return
}

// CHECK-LABEL: @bound_may_wrap
// CHECK: scf.for
func.func @bound_may_wrap(%n: index) {
  %c4 = arith.constant 4 : index
  %end = arith.addi %n, %c4 : index
  scf.for %i = %n to %end step %c4 { "test.use"(%i) : (index) -> () }
  return
}

// CHECK-LABEL: @opposite_ifs
// CHECK-NEXT: %false = arith.constant false
// CHECK-NEXT: scf.if %arg0 {
// CHECK-NEXT: "test.first"
// CHECK-NEXT: } else {
// CHECK-NEXT: "test.second"(%false)
func.func @opposite_ifs(%c: i1) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  scf.if %c { "test.first"() : () -> () }
  scf.if %not { "test.second"(%c) : (i1) -> () }
  return
}

// CHECK-LABEL: @nested_ifs
// CHECK-NEXT: %[[BOTH:.*]] = arith.andi %arg0, %arg1
// CHECK-NEXT: %[[R:.*]] = arith.select %arg0, %arg2, %arg3
// CHECK-NEXT: scf.if %[[BOTH]] {
// CHECK: return %[[R]]
func.func @nested_ifs(%c: i1, %d: i1, %x: f32, %y: f32) -> f32 {
  %r = scf.if %c -> f32 {
    scf.if %d { "test.work"() : () -> () }
    scf.yield %x : f32
  } else {
    scf.yield %y : f32
  }
  return %r : f32
}

// CHECK-LABEL: @guarded_work
// CHECK: scf.condition(%{{.*}}) %{{.*}} : f32
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%[[ITEM:.*]]: f32):
// CHECK-NEXT: "test.work"(%[[ITEM]], %true)
func.func @guarded_work() {
  scf.while : () -> () {
    %more, %item = "test.next"() : () -> (i1, f32)
    scf.if %more { "test.work"(%item, %more) : (f32, i1) -> () }
    scf.condition(%more)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: @nested_parallel
// CHECK: scf.parallel (%[[I:.*]], %[[K:.*]]) = (%c1, %c1) to (%arg0, %arg0) step (%c1, %c1) {
// CHECK-NEXT: "test.use"(%[[I]], %c1, %[[K]])
func.func @nested_parallel(%n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.parallel (%i, %j) = (%c1, %c1) to (%n, %c2) step (%c1, %c1) {
    scf.parallel (%k) = (%c1) to (%n) step (%c1) {
      "test.use"(%i, %j, %k) : (index, index, index) -> ()
    }
  }
  return
}

// CHECK-LABEL: @forall
// CHECK: scf.forall (%[[I:.*]]) in (8) {
// CHECK-NEXT: "test.use"(%[[I]], %c3)
func.func @forall() {
  %c8 = arith.constant 8 : index
  scf.forall (%i, %j) = (0, 3) to (%c8, 5) step (1, 2) { "test.use"(%i, %j) : (index, index) -> () }
  return
}

// CHECK-LABEL: @step_that_folds_to_a_negative
// CHECK-NEXT: return
func.func @step_that_folds_to_a_negative(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %step = arith.subi %c0, %c1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%step) {
    "test.use"(%i) : (index) -> ()
  }
  return
}
