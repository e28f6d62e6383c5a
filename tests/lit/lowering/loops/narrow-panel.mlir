// RUN: minimlir-opt %s --optimize="vector-bits=512 registers=32" | filecheck %s

// 56 columns nearly fill a register tile, so they take one masked step and not four narrow ones.
// CHECK-LABEL: @narrow_panel
// CHECK-NOT: arith.mulf {{.*}} : vector<16xf32>
// CHECK: arith.mulf {{.*}} : vector<64xf32>
// CHECK-NOT: arith.mulf {{.*}} : vector<16xf32>
func.func @narrow_panel(
    %a: memref<48x32xf32>, %b: memref<32x56xf32>, %c: memref<48x56xf32> {llvm.noalias}) {
  linalg.matmul ins(%a, %b : memref<48x32xf32>, memref<32x56xf32>) outs(%c : memref<48x56xf32>)
  return
}
