// RUN: minimlir-opt %s --optimize-copies=vector-bits=128 --canonicalize --cse | filecheck %s
// RUN: minimlir-opt %s --optimize-copies --lower-to-llvm | filecheck %s --check-prefix=LLVM
// RUN: not minimlir-opt %s --optimize-copies=vector-bits=96 2>&1 | filecheck %s --check-prefix=BAD

// LLVM: llvm.fence seq_cst
// BAD: needs vectors of 64, 128, 256... or 4096 bits, not 96

!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
!rows = memref<?x?xf32, strided<[?, 1], offset: ?>>

// CHECK-LABEL: @one_square
// CHECK-NOT: scf.
// CHECK: %[[A:.*]] = vector.load
// CHECK: %[[B:.*]] = vector.load
// CHECK: %[[LOW:.*]] = vector.shuffle %[[A]], %[[B]] [0, 2]
// CHECK: %[[HIGH:.*]] = vector.shuffle %[[A]], %[[B]] [1, 3]
// CHECK: vector.store %[[LOW]]
// CHECK: vector.store %[[HIGH]]
// CHECK-NEXT: return
func.func @one_square(%x: memref<2x2xf64, strided<[1, 2]>>, %y: memref<2x2xf64> {llvm.noalias}) {
  memref.copy %x, %y : memref<2x2xf64, strided<[1, 2]>> to memref<2x2xf64>
  return
}

// The unit stride is seen through the cast and the transpose, so nothing tests for it.
// CHECK-LABEL: @large_transpose
// CHECK-NOT: arith.cmpi eq, %strides
// CHECK: scf.parallel
// CHECK: memref.alloca_scope
// CHECK-COUNT-8: vector.shuffle
// CHECK: vector.store {{.*}} {alignment = 16 : i64, nontemporal = true}
// CHECK: llvm.fence seq_cst
// CHECK: scf.reduce
func.func @large_transpose(%x: !rows, %y: memref<?x?xf32> {llvm.noalias}) {
  %cast = memref.cast %x : !rows to !any
  %view = memref.transpose %cast (i, j) -> (j, i) : !any to !any
  memref.copy %view, %y : !any to memref<?x?xf32>
  return
}

// CHECK-LABEL: @flat_in_pieces
// CHECK: scf.parallel
// CHECK: nontemporal
// CHECK: memref.copy {{.*}} memref<?xi8, strided<[1], offset: ?>>
func.func @flat_in_pieces(%x: memref<?x?xi8>, %y: memref<?x?xi8> {llvm.noalias}) {
  memref.copy %x, %y : memref<?x?xi8> to memref<?x?xi8>
  return
}

// CHECK-LABEL: @panel
// CHECK-NOT: scf.parallel
// CHECK: scf.for
// CHECK-NOT: nontemporal
// CHECK: memref.copy
// CHECK-NOT: memref.copy
// CHECK: return
func.func @panel(%x: !rows, %rows: index, %columns: index) -> memref<64x64xf32> {
  %buffer = memref.alloc() : memref<64x64xf32>
  %part = memref.subview %buffer[0, 0] [%rows, %columns] [1, 1]
      : memref<64x64xf32> to memref<?x?xf32, strided<[64, 1]>>
  memref.copy %x, %part : !rows to memref<?x?xf32, strided<[64, 1]>>
  return %buffer : memref<64x64xf32>
}

// CHECK-LABEL: @reversed
// CHECK: vector.shuffle {{.*}} [3, 2, 1, 0]
// CHECK-NOT: memref.load
// CHECK: return
func.func @reversed(%x: memref<9xi32, strided<[-1], offset: 8>>, %y: memref<9xi32> {llvm.noalias}) {
  memref.copy %x, %y : memref<9xi32, strided<[-1], offset: 8>> to memref<9xi32>
  return
}

// CHECK-LABEL: @repeated
// CHECK: memref.load
// CHECK: vector.broadcast {{.*}} to vector<8xi16>
func.func @repeated(%x: memref<5x20xi16, strided<[1, 0]>>, %y: memref<5x20xi16> {llvm.noalias}) {
  memref.copy %x, %y : memref<5x20xi16, strided<[1, 0]>> to memref<5x20xi16>
  return
}

// The first may overlap, the second may write an element twice, and the third is one short move.
// CHECK-LABEL: @left_alone
// CHECK-NEXT: memref.copy %arg0, %arg1
// CHECK-NEXT: memref.copy %arg0, %arg2
// CHECK-NEXT: memref.copy %arg3, %arg4
// CHECK-NEXT: return
func.func @left_alone(%x: !any, %y: memref<?x?xf32>, %z: !any {llvm.noalias},
                      %a: memref<4x4xf32>, %b: memref<4x4xf32> {llvm.noalias}) {
  memref.copy %x, %y : !any to memref<?x?xf32>
  memref.copy %x, %z : !any to !any
  memref.copy %a, %b : memref<4x4xf32> to memref<4x4xf32>
  return
}
