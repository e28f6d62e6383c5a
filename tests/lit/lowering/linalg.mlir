// RUN: minimlir-opt %s --convert-linalg-to-loops | filecheck %s --check-prefix=LOOPS
// RUN: minimlir-opt %s --convert-linalg-to-affine-loops | filecheck %s --check-prefix=AFFINE
// RUN: minimlir-opt %s --convert-linalg-to-parallel-loops | filecheck %s --check-prefix=PARALLEL
// RUN: minimlir-opt %s --linalg-generalize-named-ops | filecheck %s --check-prefix=GENERIC

// LOOPS: scf.for %[[I:.*]] = %c0 to %dim step %c1
// LOOPS-NEXT: scf.for %[[K:.*]] = %c0 to %c4 step %c1
// LOOPS-NEXT: memref.load %arg0[%[[I]], %[[K]]]
// AFFINE: affine.for %[[I:.*]] = 0 to %dim
// AFFINE-NEXT: affine.for %[[K:.*]] = 0 to 4
// AFFINE-NEXT: affine.load %arg0[%[[I]], %[[K]]]
// PARALLEL: scf.parallel ({{.*}}) = (%c0) to (%dim) step (%c1)
// PARALLEL-NEXT: scf.for
// GENERIC: linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]
// GENERIC-NEXT: ^bb0(%in: i8, %in_0: f32, %out: f32):
// GENERIC-NEXT: arith.sitofp %in
func.func @matvec(%a: memref<?x4xi8>, %x: memref<4xf32>, %y: memref<?xf32>) {
  linalg.matvec ins(%a, %x : memref<?x4xi8>, memref<4xf32>) outs(%y : memref<?xf32>)
  return
}

// AFFINE-LABEL: @size_is_no_symbol
// AFFINE: scf.for
// AFFINE: scf.for
// AFFINE-NEXT: memref.store
func.func @size_is_no_symbol(%rows: memref<?xmemref<?xf32>>, %n: index, %x: f32) {
  scf.for %i = %n to %n step %n {
    %row = memref.load %rows[%i] : memref<?xmemref<?xf32>>
    linalg.fill ins(%x : f32) outs(%row : memref<?xf32>)
  }
  return
}
