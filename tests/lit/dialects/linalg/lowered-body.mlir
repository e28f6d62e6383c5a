// RUN: minimlir-opt %s | minimlir-opt | filecheck %s

// CHECK: linalg.map { llvm.fadd {fastmathFlags = #llvm.fastmath<none>} }
func.func @sum(%a: memref<4xf32>, %b: memref<4xf32>) {
  linalg.map { llvm.fadd } ins(%a, %a : memref<4xf32>, memref<4xf32>) outs(%b : memref<4xf32>)
  return
}
