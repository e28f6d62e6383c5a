// RUN: minimlir-opt %s --loop-invariant-code-motion | filecheck %s

// CHECK-LABEL: @each_op_leaves_the_loops_it_can
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: affine.for
// CHECK-NEXT: memref.store
func.func @each_op_leaves_the_loops_it_can(%m: memref<8xindex>, %n: index) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %0 = arith.muli %n, %n : index
      %1 = arith.addi %0, %i : index
      memref.store %1, %m[%j] : memref<8xindex>
    }
  }
  return
}

// The loop may not run at all, and memory may change while it does.
// CHECK-LABEL: @traps_and_reads_stay
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.divui
// CHECK-NEXT: memref.load
func.func @traps_and_reads_stay(%m: memref<?xindex>, %a: index, %b: index) {
  scf.for %i = %a to %b step %b {
    %0 = arith.divui %a, %b : index
    %1 = memref.load %m[%a] : memref<?xindex>
    memref.store %0, %m[%1] : memref<?xindex>
  }
  return
}

// The branch can go, but its work cannot leave it; nor can what uses a value of the inner loop.
// CHECK-LABEL: @regions_move_whole
// CHECK-NEXT: affine.for
// CHECK-NEXT: scf.if
// CHECK-NEXT: arith.addi
// CHECK: affine.for
// CHECK-NEXT: scf.if
// CHECK-NEXT: arith.muli
func.func @regions_move_whole(%c: i1, %n: index) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %0 = scf.if %c -> index {
        %1 = arith.muli %j, %n : index
        scf.yield %1 : index
      } else {
        scf.yield %n : index
      }
      %2 = scf.if %c -> index {
        %3 = arith.addi %n, %n : index
        scf.yield %3 : index
      } else {
        scf.yield %i : index
      }
      "test.use"(%0, %2) : (index, index) -> ()
    }
  }
  return
}

// The loop may never run, so what may divide by zero stays in it. Its result is still a symbol.
// CHECK-LABEL: @affine_divisions
// CHECK-NEXT: affine.apply
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.apply
// CHECK-NEXT: affine.min
// CHECK-NEXT: affine.delinearize_index
// CHECK-NEXT: affine.if
// CHECK: affine.for
// CHECK: affine.parallel
func.func @affine_divisions(%m: memref<?xindex>, %x: index, %n: index) {
  affine.for %i = 0 to %n {
    %safe = affine.apply affine_map<()[x] -> (x floordiv 3)>()[%x]
    %q = affine.apply affine_map<()[x, n] -> (x floordiv n)>()[%x, %n]
    %least = affine.min affine_map<()[x, n] -> (x mod n, 4)>()[%x, %n]
    %digits:2 = affine.delinearize_index %x into (%n) : index, index
    affine.if affine_set<()[x, n] : (x mod n == 0)>()[%x, %n] {}
    affine.for %j = 0 to affine_map<()[x, n] -> (x ceildiv n)>()[%x, %n] {}
    affine.parallel (%j) = (0) to (symbol(%x) ceildiv symbol(%n)) {}
    affine.store %safe, %m[symbol(%q) + symbol(%least) + symbol(%digits#0)] : memref<?xindex>
  }
  return
}

// CHECK-LABEL: @sizes_that_may_be_wrong
// CHECK-NEXT: arith.constant
// CHECK-NEXT: tensor.dim
// CHECK-NEXT: tensor.empty(%dim)
// CHECK-NEXT: tensor.cast %arg0 : tensor<?xi8> to tensor<*xi8>
// CHECK-NEXT: affine.for
// CHECK-NEXT: tensor.empty(%arg1)
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: tensor.expand_shape
func.func @sizes_that_may_be_wrong(%t: tensor<?xi8>, %n: index) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %t, %c0 : tensor<?xi8>
  affine.for %i = 0 to %n {
    %0 = tensor.empty(%n) : tensor<?xi8>
    %1 = tensor.empty(%size) : tensor<?xi8>
    %2 = tensor.cast %t : tensor<?xi8> to tensor<3xi8>
    %3 = tensor.cast %t : tensor<?xi8> to tensor<*xi8>
    %4 = tensor.expand_shape %t [[0, 1]] output_shape [%n, 2] : tensor<?xi8> into tensor<?x2xi8>
  }
  return
}

// A pad or a concat whose parts might not fit would write out of bounds once it is bufferized.
// CHECK-LABEL: @parts_that_may_not_fit
// CHECK-NEXT: tensor.pad %arg0 low[1] high[2]
// CHECK: tensor.concat dim(0) %arg1, %arg1
// CHECK-NEXT: affine.for
// CHECK-NEXT: tensor.pad %arg0 low[1] high[%arg3]
// CHECK: tensor.concat dim(0) %arg0, %arg1
func.func @parts_that_may_not_fit(%t: tensor<?xi8>, %u: tensor<2xi8>, %x: i8, %n: index) {
  affine.for %i = 0 to %n {
    %0 = tensor.pad %t low[1] high[%n] { ^at(%j: index): tensor.yield %x : i8 }
      : tensor<?xi8> to tensor<?xi8>
    %1 = tensor.pad %t low[1] high[2] { ^at(%j: index): tensor.yield %x : i8 }
      : tensor<?xi8> to tensor<?xi8>
    %2 = tensor.concat dim(0) %t, %u : (tensor<?xi8>, tensor<2xi8>) -> tensor<5xi8>
    %3 = tensor.concat dim(0) %u, %u : (tensor<2xi8>, tensor<2xi8>) -> tensor<4xi8>
  }
  return
}
