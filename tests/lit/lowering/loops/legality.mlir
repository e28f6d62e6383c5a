// RUN: minimlir-opt %s --optimize-copies --optimize-loops=threads=false | filecheck %s --check-prefix=VECTOR
// RUN: minimlir-opt %s --optimize-loops | filecheck %s --check-prefix=ALL
// RUN: minimlir-opt %s --outline-parallel-loops | filecheck %s --check-prefix=THREADS
// RUN: not minimlir-opt %s --optimize-loops=vector-bits=96 2>&1 | filecheck %s --check-prefix=BITS
// RUN: not minimlir-opt %s --optimize-loops=registers=0 2>&1 | filecheck %s --check-prefix=REGISTERS

// BITS: needs vectors of 64, 128, 256... or 4096 bits, not 96
// REGISTERS: needs from 1 to 256 registers, not 0

// The index steps evenly, but has no first lane of its own.
// VECTOR-LABEL: @terms_that_cancel(
// VECTOR: vector.scatter
func.func @terms_that_cancel(%m: memref<?xindex> {llvm.noalias}, %out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %m[%i] : memref<?xindex>
    %twice = arith.addi %x, %x : index
    %sum = arith.addi %twice, %i : index
    %less = arith.subi %sum, %x : index
    %at = arith.subi %less, %x : index
    memref.store %x, %out[%at] : memref<?xindex>
  }
  return
}

// Lanes start from -inf, so the last step cannot promise that there is none.
// VECTOR-LABEL: @finite_maximum(
// VECTOR: vector.reduction <maximumf>, %{{[0-9]+}}, %arg2 fastmath<nsz> :
func.func @finite_maximum(%m: memref<?xf32>, %n: index, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%most = %start) -> f32 {
    %x = memref.load %m[%i] : memref<?xf32>
    %next = arith.maximumf %most, %x fastmath<nnan,ninf,nsz> : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// VECTOR-LABEL: @view_of_itself(
func.func @view_of_itself(%m: memref<4xf32>) {
  return
^unreachable:
  %own = memref.cast %own : memref<4xf32> to memref<4xf32>
  memref.copy %own, %m : memref<4xf32> to memref<4xf32>
  return
}

// ALL-LABEL: @longest_loops(
// ALL-NEXT: arith.constant
// ALL: scf.for
func.func @longest_loops(%m: memref<?xindex>, %x: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %most = arith.constant 9223372036854775807 : index
  scf.for %i = %c0 to %most step %c1 {
    scf.for %j = %c0 to %most step %c1 {
      %at = arith.addi %i, %j : index
      memref.store %x, %m[%at] : memref<?xindex>
    }
  }
  return
}

// The other order would suit the load, and change the sum.
// ALL-LABEL: @atomic_sum(
// ALL: scf.parallel (%[[J:.*]]) = (%c0) to (%c40)
// ALL: scf.for %[[I:.*]] = %c0 to %c30
// ALL: memref.load %arg0[%[[I]], %[[J]]]
func.func @atomic_sum(%m: memref<30x40xf32>, %sum: memref<f32>) {
  scf.forall (%j, %i) in (40, 30) {
    %x = memref.load %m[%i, %j] : memref<30x40xf32>
    %old = memref.atomic_rmw addf %x, %sum[] : (f32, memref<f32>) -> f32
  }
  return
}

// The pointer may point into the memref.
// THREADS-LABEL: func.func private @with_a_pointer.range(
// THREADS-NOT: llvm.noalias
// THREADS: llvm.load
func.func @with_a_pointer(%m: memref<?xf32>, %p: !llvm.ptr, %n: index) {
  scf.forall (%i) in (%n) {
    %x = llvm.load %p : !llvm.ptr -> f32
    memref.store %x, %m[%i] : memref<?xf32>
  }
  return
}

// Each chunk starts from NaN.
// THREADS-LABEL: func.func private @finite_minimum.range(
// THREADS: arith.minnumf %{{.*}} fastmath<nsz> :
func.func @finite_minimum(%m: memref<?xf32>, %n: index, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%start) -> f32 {
    %x = memref.load %m[%i] : memref<?xf32>
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      %least = arith.minnumf %a, %b fastmath<nnan,nsz> : f32
      scf.reduce.return %least : f32
    }
  }
  return %r : f32
}
