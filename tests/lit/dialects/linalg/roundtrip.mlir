// RUN: minimlir-opt %s --mlir-print-local-scope | filecheck %s
// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt --mlir-print-local-scope | filecheck %s

#id = affine_map<(i) -> (i)>
#traits = {indexing_maps = [#id, #id], iterator_types = ["parallel"], doc = "copy"}

func.func @forms(%m: tensor<4x4xf32>, %v: tensor<4xf32>) {
  // CHECK: linalg.generic {doc = "copy", {{.*}} iterator_types = ["parallel"]} ins({{.*}}) attrs = {tag} {
  // CHECK-NEXT: ^bb0(%in: f32, %out: f32):
  // CHECK: } -> tensor<4xf32>
  %0 = linalg.generic #traits ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) attrs = {tag} {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  // CHECK: = linalg.matvec ins(%arg0, %arg1 : tensor<4x4xf32>, tensor<4xf32>) outs(%arg1 : tensor<4xf32>) -> tensor<4xf32>
  %1 = linalg.matvec ins(%m, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  // CHECK: %mapped = linalg.map { math.exp {fastmath = #arith.fastmath<afn>} } ins(
  %2 = linalg.map ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) (%a: f32, %b: f32) {
    %e = math.exp %a fastmath<afn> : f32
    linalg.yield %e : f32
  }
  // The short form would swap these operands.
  // CHECK: %reduced = linalg.reduce ins({{.*}}) dimensions = [1]
  // CHECK-NEXT: (%in: f32, %init: f32) {
  // CHECK-NEXT: arith.subf %in, %init
  %3 = linalg.reduce ins(%m : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [1] (%a: f32, %b: f32) {
    %d = arith.subf %a, %b : f32
    linalg.yield %d : f32
  }
  // CHECK: %broadcasted = linalg.broadcast ins(%arg1 : tensor<4xf32>) outs(%arg0 : tensor<4x4xf32>) dimensions = [0]
  %4 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%m : tensor<4x4xf32>) dimensions = [0]
  return
}
