// RUN: minimlir-opt %s --finalize-memref-to-llvm | filecheck %s
// RUN: minimlir-opt %s --finalize-memref-to-llvm=use-aligned-alloc | filecheck %s --check-prefix=ALIGNED
// RUN: minimlir-opt %s --finalize-memref-to-llvm --convert-func-to-llvm --reconcile-unrealized-casts \
// RUN:   | filecheck %s --check-prefix=BOTH

// Casts stand only where a lowered op meets one that is not.
// CHECK-LABEL: func.func @fresh
// CHECK: %{{.*}} = builtin.unrealized_conversion_cast %arg0 : index to i64
// CHECK-NOT: unrealized
// CHECK: llvm.intr.umul.with.overflow
// CHECK: builtin.unrealized_conversion_cast %{{.*}} to memref<?xf32, strided<[2]>>
// CHECK-NEXT: return

// ALIGNED: llvm.call @aligned_alloc
// BOTH-NOT: unrealized
// BOTH: llvm.return
func.func @fresh(%n: index) -> memref<?xf32, strided<[2]>> {
  %m = memref.alloc(%n) : memref<?xf32>
  %v = memref.subview %m[0] [%n] [2] : memref<?xf32> to memref<?xf32, strided<[2]>>
  return %v : memref<?xf32, strided<[2]>>
}
