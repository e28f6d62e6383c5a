// RUN: minimlir-opt %s --split-input-file --outline-parallel-loops | filecheck %s
// RUN: minimlir-opt %s --split-input-file --outline-parallel-loops --lower-to-llvm -o %t

// Constants and views are made again inside, and the buffers stay exclusive.
// CHECK-LABEL: func.func private @scale.range(
// CHECK-SAME:    memref<?xf32, strided<[1]>> {llvm.noalias}, %{{.*}}: memref<?xf32> {llvm.noalias})
// CHECK-DAG:     memref.cast
// CHECK-DAG:     arith.constant 2.0
// CHECK:         scf.for
// CHECK:           arith.mulf
// CHECK:       func.func private @scale.task(
// CHECK:         call @scale.range(
// CHECK:       func.func @scale(
// CHECK:         arith.cmpf oge
// CHECK:         scf.if
// CHECK:           func.call @minimlir.parallel_for(
// CHECK:         else
// CHECK:           func.call @scale.range(
func.func @scale(%a: memref<?xf32, strided<[1]>> {llvm.noalias}, %b: memref<?xf32>, %n: index) {
  %two = arith.constant 2.0 : f32
  %view = memref.cast %a : memref<?xf32, strided<[1]>> to memref<?xf32, strided<[?]>>
  scf.forall (%i) in (%n) {
    %x = memref.load %view[%i] : memref<?xf32, strided<[?]>>
    %y = arith.mulf %x, %two : f32
    memref.store %y, %b[%i] : memref<?xf32>
  }
  return
}

// -----

// A copy counts for its elements. Buffers that may overlap are not marked.
// CHECK-LABEL: func.func private @tiles.range(
// CHECK-NOT:     noalias
// CHECK:       func.func @tiles(
func.func @tiles(%a: memref<?xf32>, %b: memref<?xf32>) {
  scf.forall (%i) = (0) to (262144) step (256) {
    %from = memref.subview %a[%i] [256] [1] : memref<?xf32> to memref<256xf32, strided<[1], offset: ?>>
    %to = memref.subview %b[%i] [256] [1] : memref<?xf32> to memref<256xf32, strided<[1], offset: ?>>
    memref.copy %from, %to : memref<256xf32, strided<[1], offset: ?>> to memref<256xf32, strided<[1], offset: ?>>
  }
  return
}

// -----

// CHECK-LABEL: func.func private @unknown()
// CHECK-NOT:     .range
// CHECK:       func.func @last_of_the_serial_ones
func.func private @unknown()

func.func @small(%a: memref<64xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (64) {
    %end = arith.addi %i, %c1 : index
    scf.for %j = %c0 to %end step %c1 {
      memref.store %j, %a[%i] : memref<64xindex>
    }
  }
  return
}

func.func @prints(%n: index) {
  scf.forall (%i) in (%n) {
    vector.print %i : index
  }
  return
}

func.func @calls_unknown() {
  func.call @unknown() : () -> ()
  return
}

func.func @calls(%n: index) {
  scf.forall (%i) in (%n) {
    func.call @calls_unknown() : () -> ()
  }
  return
}

func.func @ordered_sum(%n: index, %x: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %sum = scf.parallel (%i) = (%c1) to (%n) step (%c1) init (%x) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      scf.reduce.return %r : f32
    }
  }
  return %sum : f32
}

func.func @ordered_atomic(%n: index, %x: f32, %a: memref<f32>) {
  scf.forall (%i) in (%n) {
    %old = memref.atomic_rmw addf %x, %a[] : (f32, memref<f32>) -> f32
  }
  return
}

func.func @last_of_the_serial_ones() {
  return
}

// -----

// Partial sums may wrap where the running total does not.
// CHECK-LABEL: func.func private @sum.range(
// CHECK-NOT:     overflow
// CHECK:       func.func @sum(
// CHECK:         %[[CHUNKS:.*]] = func.call @minimlir.parallel_for(
// CHECK:         scf.for %{{.*}} to %[[CHUNKS]]
// CHECK:           memref.load {{.*}} : memref<256xi32>
// CHECK:           arith.addi
func.func @sum(%n: index, %x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %sum = scf.parallel (%i) = (%c1) to (%n) step (%c1) init (%x) -> i32 {
    scf.reduce(%x : i32) {
    ^bb0(%p: i32, %q: i32):
      %r = arith.addi %p, %q overflow<nsw> : i32
      scf.reduce.return %r : i32
    }
  }
  return %sum : i32
}
