// RUN: minimlir-opt %s --scf-parallel-loop-fusion --scf-parallel-loop-tiling=parallel-loop-tile-sizes=4 --verify-diagnostics | filecheck %s

// CHECK-LABEL: @a_neighbour_keeps_the_last_apart
// CHECK-COUNT-2: scf.parallel
// CHECK-NOT: scf.parallel
// CHECK-COUNT-2: memref.store
// CHECK-COUNT-2: scf.parallel
func.func @a_neighbour_keeps_the_last_apart(%a: memref<?xindex>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c1) to (%n) step (%c1) {
    memref.store %i, %a[%i] : memref<?xindex>
  }
  // expected-remark @+1 {{cannot fuse}}
  scf.parallel (%i) = (%c1) to (%n) step (%c1) {
    memref.store %n, %a[%i] : memref<?xindex>
  }
  scf.parallel (%i) = (%c1) to (%n) step (%c1) {
    %j = arith.addi %i, %c1 : index
    memref.store %i, %a[%j] : memref<?xindex>
  }
  return
}
