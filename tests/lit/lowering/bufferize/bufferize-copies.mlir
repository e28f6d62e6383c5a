// RUN: minimlir-opt %s --one-shot-bufferize="bufferize-function-boundaries remarks" 2>&1 >/dev/null | FileCheck %s
// RUN: minimlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --compare-each

!row = tensor<4xi32>
!pair = tensor<2xi32>

func.func @read_later(%t: !row, %x: i32, %i: index) -> (!row, !row) {
  // CHECK: .mlir:10:{{.*}} remark: 'tensor.insert' gets a copy of %t, since its old value is still needed
  // CHECK: .mlir:11:{{.*}} note: it is read here
  %new = tensor.insert %x into %t[%i] : !row
  return %t, %new : !row, !row
}

func.func @constant(%x: i32, %i: index) -> !row {
  %t = arith.constant dense<[1, 2, 3, 4]> : !row
  // CHECK: remark: 'tensor.insert' gets a copy of %t, since it is a constant
  %new = tensor.insert %x into %t[%i] : !row
  return %new : !row
}

func.func @not_writable(%t: !row {bufferization.writable = false}, %x: i32, %i: index) -> !row {
  // CHECK: remark: 'tensor.insert' gets a copy of %t, since it is an argument
  %new = tensor.insert %x into %t[%i] : !row
  return %new : !row
}

func.func @input_in_the_way(%t: !row) -> !row {
  %part = tensor.extract_slice %t[0] [2] [1] : !row to !pair
  // CHECK: remark: 'tensor.insert_slice' gets a copy of %part, since it lies in the memory that the op writes to
  %new = tensor.insert_slice %part into %t[1] [2] [1] : !pair into !row
  return %new : !row
}

func.func @yields_an_outer_tensor(%t: !row, %u: !row, %n: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> !row {
    // CHECK: remark: 'scf.yield' gets a copy of %u, since the next iteration needs a buffer of its own
    scf.yield %u : !row
  }
  return %r : !row
}

// Each iteration inserts into the original, at another place.
func.func @moving_slice(%t: !row, %part: !pair) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %zero) -> i32 {
    // CHECK: remark: 'tensor.insert_slice' gets a copy of %t, since its old value is still needed
    %new = tensor.insert_slice %part into %t[%i] [2] [1] : !pair into !row
    %first = tensor.extract %new[%c0] : !row
    scf.yield %first : i32
  }
  return %r : i32
}

// The copy in the body is made after earlier iterations have written.
func.func @copies_in_the_body(%t: !row, %x: i32) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  // CHECK: remark: 'scf.for' gets a copy of %t, since its old value is still needed
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t) -> !row {
    // CHECK: remark: 'tensor.insert' gets a copy of %t, since its old value is still needed
    %other = tensor.insert %x into %t[%i] : !row
    %sum = linalg.add ins(%a, %other : !row, !row) outs(%a : !row) -> !row
    scf.yield %sum : !row
  }
  return %r : !row
}

func.func @exchange_in_parallel(%t: !row, %u: !row) -> (!row, !row) {
  %r:2 = scf.forall (%i) = (0) to (4) step (2) shared_outs(%a = %t, %b = %u) -> (!row, !row) {
    %p = tensor.extract_slice %a[%i] [2] [1] : !row to !pair
    %q = tensor.extract_slice %b[%i] [2] [1] : !row to !pair
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %b[%i] [2] [1] : !pair into !row
      // CHECK: remark: 'tensor.parallel_insert_slice' gets a copy of %q, since an earlier insertion overwrites it
      tensor.parallel_insert_slice %q into %a[%i] [2] [1] : !pair into !row
    }
  }
  return %r#0, %r#1 : !row, !row
}

func.func @reads_another_part(%t: !row) -> !row {
  // CHECK: remark: 'scf.forall' gets a copy of %t, since its old value is still needed
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%a = %t) -> !row {
    %p = tensor.extract_slice %a[1] [2] [1] : !row to !pair
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %a[%i] [2] [1] : !pair into !row
    }
  }
  return %r : !row
}

func.func @in_a_later_block(%t: !row, %x: i32, %i: index) -> !row {
  cf.br ^next
^next:
  // CHECK: remark: 'tensor.insert' gets a copy of %t, since other iterations or branches may use it
  %new = tensor.insert %x into %t[%i] : !row
  return %new : !row
}
