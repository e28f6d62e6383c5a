// RUN: minimlir-opt %s --canonicalize --cse | filecheck %s

// CHECK-LABEL: @folds
// CHECK-NEXT: linalg.fill ins(%arg2 : f32) outs(%arg0 : memref<4xf32>)
// CHECK-NEXT: return
func.func @folds(%a: memref<4xf32>, %empty: memref<0xf32>, %x: f32) {
  %cast = memref.cast %a : memref<4xf32> to memref<?xf32>
  linalg.fill ins(%x : f32) outs(%cast : memref<?xf32>)
  linalg.fill ins(%x : f32) outs(%empty : memref<0xf32>)
  linalg.copy ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}

// CHECK-LABEL: @cast_that_hides_a_mismatch
// CHECK: linalg.copy ins(%cast : memref<?xf32>)
func.func @cast_that_hides_a_mismatch(%a: memref<4xf32>, %b: memref<5xf32>) {
  %cast = memref.cast %a : memref<4xf32> to memref<?xf32>
  linalg.copy ins(%cast : memref<?xf32>) outs(%b : memref<5xf32>)
  return
}

// CHECK-LABEL: @nested_indices_differ
// CHECK: linalg.index 0
// CHECK: linalg.index 0
func.func @nested_indices_differ(%a: memref<4xindex>, %b: memref<4xindex>) {
  linalg.map outs(%a : memref<4xindex>) (%x: index) {
    %i = linalg.index 0 : index
    linalg.map outs(%b : memref<4xindex>) (%y: index) {
      %j = linalg.index 0 : index
      linalg.yield %j : index
    }
    linalg.yield %i : index
  }
  return
}
