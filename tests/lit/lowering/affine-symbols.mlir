// RUN: minimlir-opt %s --inline=default-pipeline= --arith-expand | filecheck %s

func.func private @same(%x: index) -> index {
  return %x : index
}

// The call's result was a symbol. The loop's variable, which replaces it, must be a dimension.
// CHECK: affine_map<(d0) -> (d0 * 2)>
// CHECK-LABEL: func @inlined
// CHECK: affine.for %[[I:.*]] = 0 to 4
// CHECK-NEXT: affine.apply #map(%[[I]])
func.func @inlined(%m: memref<8xindex>) {
  affine.for %i = 0 to 4 {
    %j = func.call @same(%i) : (index) -> index
    %k = affine.apply affine_map<()[s0] -> (s0 * 2)>()[%j]
    memref.store %k, %m[%k] : memref<8xindex>
  }
  return
}

// A symbol stays one when it is computed by a comparison.
// CHECK-LABEL: func @expanded
// CHECK: %[[MOST:.*]] = arith.select
// CHECK-NEXT: affine.store {{.*}}[symbol(%[[MOST]])]
func.func @expanded(%m: memref<8xindex>, %a: index, %b: index) {
  affine.for %i = 0 to 4 {
    %most = arith.maxsi %a, %b : index
    affine.store %i, %m[symbol(%most)] : memref<8xindex>
  }
  return
}
