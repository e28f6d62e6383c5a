// RUN: minimlir-opt %s --split-input-file --outline-nests=threshold=2 | filecheck %s
// RUN: minimlir-opt %s --split-input-file --outline-nests=threshold=2 --lower-to-llvm -o %t
// RUN: minimlir-opt %s --split-input-file --outline-nests | filecheck %s --check-prefix=FEW

// FEW-NOT: call

// Equal nests share a function, unless less is known of their buffers.
// CHECK:      func.func private @copies.nest(%{{.*}}: memref<80xf32> {llvm.noalias}, %{{.*}}: memref<80xf32> {llvm.noalias})
// CHECK-SAME:   no_inline
// CHECK:      func.func private @copies.nest_0(%{{[a-z0-9]*}}: memref<80xf32>, %{{[a-z0-9]*}}: memref<80xf32>)
// CHECK:      func.func @copies(
// CHECK:        call @copies.nest(
// CHECK-NEXT:   call @copies.nest(
// CHECK-NEXT:   call @copies.nest_0(
func.func @copies(%x: memref<80xf32>, %y: memref<80xf32>) {
  %new = memref.alloc() : memref<80xf32>
  memref.copy %x, %new : memref<80xf32> to memref<80xf32>
  memref.copy %new, %y : memref<80xf32> to memref<80xf32>
  memref.copy %y, %x : memref<80xf32> to memref<80xf32>
  return
}

// -----

// A loop of many nests stays, and what a caller said of an argument goes with each nest.
// CHECK:      func.func private @steps.nest(
// CHECK-SAME:   minimlir.no_self_overlap, minimlir.stride_order = array<i64: 1, 0>
// CHECK:      func.func @steps(
// CHECK:        scf.for
// CHECK-NEXT:     call @steps.nest(
// CHECK-NEXT:     call @steps.nest_0(
!any = memref<?x?xf32, strided<[?, ?]>>
func.func @steps(%x: !any {minimlir.no_self_overlap, minimlir.stride_order = array<i64: 1, 0>},
                 %y: !any, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.copy %x, %y : !any to !any
    memref.copy %y, %x : !any to !any
  }
  return
}

// -----

// Layers that differ only in their weights are equal.
// CHECK:      func.func @weights(
// CHECK:        call @weights.nest(
// CHECK:        call @weights.nest(
memref.global "private" constant @a : memref<2xf32> = dense<[1.0, 2.0]>
memref.global "private" constant @b : memref<2xf32> = dense<[3.0, 4.0]>
func.func @weights(%x: memref<2xf32>, %y: memref<2xf32>) {
  %a = memref.get_global @a : memref<2xf32>
  %b = memref.get_global @b : memref<2xf32>
  memref.copy %a, %x : memref<2xf32> to memref<2xf32>
  memref.copy %b, %y : memref<2xf32> to memref<2xf32>
  return
}
