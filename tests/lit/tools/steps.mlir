// RUN: minimlir-opt %s --optimize=threads=false --lower-to-llvm -o /dev/null --mlir-print-ir-after-all --mlir-timing 2>&1 | FileCheck %s
// RUN: minimlir-opt %s --optimize=vector-bits=128 -o /dev/null --mlir-print-ir-after=schedule-loops 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: minimlir-opt %s --optimize --compare-each -o /dev/null 2>&1 | FileCheck %s --check-prefix=COMPARE
// RUN: minimlir-opt %s --lower-to-llvm=noalias | FileCheck %s --check-prefix=NOALIAS
// RUN: minimlir-opt %s --lower-to-llvm | FileCheck %s --check-prefix=PLAIN

// CHECK-NOT: linalg-to-loops
// CHECK: IR Dump After {{.*}} (lower-affine)
// CHECK: IR Dump After {{.*}} (schedule-loops)
// CHECK-NOT: outline-parallel
// CHECK: IR Dump After {{.*}} (optimize)
// CHECK: IR Dump After {{.*}} (convert-dialects)
// CHECK: Execution time report
// CHECK: ScheduleLoopsPass
// OPTION: vector<4xf32>
// COMPARE: lower-affine:
// COMPARE: schedule-loops:
// NOALIAS: @double(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: i64,
// PLAIN-NOT: noalias
func.func @double(%x: memref<16xf32> {llvm.noalias}) {
  affine.for %i = 0 to 16 {
    %old = affine.load %x[%i] : memref<16xf32>
    %new = arith.addf %old, %old : f32
    affine.store %new, %x[%i] : memref<16xf32>
  }
  return
}
