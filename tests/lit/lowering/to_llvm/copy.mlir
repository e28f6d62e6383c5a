// RUN: minimlir-opt %s --lower-to-llvm | filecheck %s

// CHECK-NOT: memrefCopy
// CHECK-LABEL: llvm.func @contiguous
// CHECK-NOT: llvm.br
// CHECK: llvm.intr.memmove
// CHECK-NEXT: llvm.return
func.func @contiguous(%a: memref<?x?xf32>, %b: memref<?x?xf32>) {
  memref.copy %a, %b : memref<?x?xf32> to memref<?x?xf32>
  return
}

// The inner two dimensions make one row of 48 bytes, which leaves one loop.
// The buffers are known to be apart, so nothing tests for overlap.
// CHECK-LABEL: llvm.func @merged
// CHECK: %[[BYTES:.*]] = llvm.mlir.constant(48 : i64)
// CHECK: llvm.cond_br
// CHECK-NOT: llvm.cond_br
// CHECK: "llvm.intr.memmove"(%{{.*}}, %{{.*}}, %[[BYTES]])
func.func @merged(%a: memref<5x3x4xf32, strided<[100, 4, 1]>>,
                  %b: memref<5x3x4xf32> {llvm.noalias}) {
  memref.copy %a, %b : memref<5x3x4xf32, strided<[100, 4, 1]>> to memref<5x3x4xf32>
  return
}

// CHECK-LABEL: llvm.func @decided_at_run_time
// CHECK: llvm.icmp "eq" %arg4
// CHECK: llvm.intr.memmove
// CHECK: llvm.load
// CHECK: llvm.store
func.func @decided_at_run_time(%a: memref<?xf32, strided<[?]>>, %b: memref<?xf32>) {
  memref.copy %a, %b : memref<?xf32, strided<[?]>> to memref<?xf32>
  return
}
