// RUN: minimlir-opt %s --split-input-file --verify-roundtrip --verify-diagnostics \
// RUN:   --transform-interpreter --test-transform-dialect-erase-schedule | filecheck %s

// CHECK-LABEL: @handles_are_found_split_and_merged
// CHECK: arith.addi {{.*}} {first, size = 4 : i64}
// CHECK: arith.muli {{.*}} {user}
// CHECK: arith.addi {{.*}} {size = 4 : i64}
// CHECK-NOT: transform.named_sequence
func.func @handles_are_found_split_and_merged(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  // expected-remark @below {{a product}}
  %b = arith.muli %a, %x : i32
  %c = arith.addi %b, %x : i32
  return %c : i32
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @product(%op: !transform.any_op) -> !transform.any_op {
    transform.match.operation_name %op ["arith.muli"] : !transform.any_op
    transform.yield %op : !transform.any_op
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %sums = transform.structured.match ops{["arith.addi"]} in %root : (!transform.any_op) -> !transform.any_op
    %a, %c = transform.split_handle %sums : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.annotate %a "first" : !transform.any_op
    %users = transform.get_consumers_of_result %a[0] : (!transform.any_op) -> !transform.op<"arith.muli">
    transform.annotate %users "user" : !transform.op<"arith.muli">
    %products = transform.collect_matching @product in %root : (!transform.any_op) -> !transform.any_op
    %producer = transform.get_producer_of_operand %c[0] : (!transform.any_op) -> !transform.any_op
    %one = transform.merge_handles deduplicate %products, %producer : !transform.any_op
    transform.debug.emit_remark_at %one, "a product" : !transform.any_op
    %four = transform.param.constant 4 -> !transform.param<i64>
    transform.foreach %sums : !transform.any_op {
    ^bb0(%sum: !transform.any_op):
      transform.annotate %sum "size" = %four : !transform.any_op, !transform.param<i64>
    }
    transform.yield
  }
}

// -----

// A handle follows an op that a pattern replaces.
// CHECK-LABEL: @replaced
// CHECK: scf.for %{{.*}} step %{{[a-z0-9]*}} {
// CHECK: } {followed}
func.func @replaced(%m: memref<?xindex>, %n: index) -> index {
  %same = scf.for %i = %n to %n step %n iter_args(%x = %n) -> index {
    scf.yield %x : index
  }
  %c0 = arith.constant 0 : index
  %kept = scf.for %i = %c0 to %n step %n iter_args(%x = %n) -> index {
    memref.store %x, %m[%i] : memref<?xindex>
    scf.yield %x : index
  }
  return %kept : index
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %loops = transform.structured.match interface{LoopLikeInterface} in %root : (!transform.any_op) -> !transform.any_op
    %function = transform.get_parent_op %loops {isolated_from_above, deduplicate} : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %function {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    transform.annotate %loops "followed" : !transform.any_op
    transform.yield
  }
}

// -----

func.func @consumed(%x: i32) {
  %a = arith.addi %x, %x : i32
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %inner = transform.structured.match ops{["func.return"]} in %root : (!transform.any_op) -> !transform.any_op
    %function = transform.get_parent_op %inner : (!transform.any_op) -> !transform.any_op
    // expected-note @below {{its payload was consumed here}}
    %new = transform.apply_registered_pass "canonicalize" with options = {"top-down" = false} to %function : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{uses the handle %inner, which is no longer valid}}
    transform.print %inner : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: @suppressed
// CHECK-SAME: attributes {went_on}
func.func @suppressed() {
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @lenient(%op: !transform.any_op) {
    transform.match.operation_name %op ["scf.for"] : !transform.any_op
    transform.annotate %op "went_on" : !transform.any_op
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} attributes {sym_name = "suppressed"} in %root : (!transform.any_op) -> !transform.any_op
    transform.include @lenient failures(suppress) (%f) : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{calls @__transform_main, which is already running}}
    transform.include @__transform_main failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{unknown pass 'canonicalise'; did you mean 'canonicalize'?}}
    %0 = transform.apply_registered_pass "canonicalise" to %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{MLIR may have it, but minimlir has only}}
    %0 = transform.structured.split_reduction %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{did you mean 'transform.structured.tile_using_for'?}}
    %0 = transform.structured.tile_using_fo %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{has the type !transform.any_op for a parameter}}
    %0 = transform.param.constant 4 -> !transform.any_op
    transform.apply_cse to %0 : !transform.any_op
    transform.yield
  }
}
