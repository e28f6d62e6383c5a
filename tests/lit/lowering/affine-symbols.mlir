// RUN: minimlir-opt %s --inline=default-pipeline= --arith-expand | filecheck %s
// RUN: minimlir-opt %s --convert-arith-to-llvm | filecheck %s --check-prefix=LOWERED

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

// CHECK-LABEL: func @product
// CHECK: affine.min
func.func @product(%m: memref<8xindex>) {
  affine.for %i = 0 to 3 {
    %j = func.call @same(%i) : (index) -> index
    %k = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%i)[%j]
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

// LOWERED-LABEL: func @lowered
// LOWERED: llvm.urem
// LOWERED-NEXT: %[[REST:.*]] = builtin.unrealized_conversion_cast
// LOWERED-NEXT: affine.for %{{.*}} = 0 to %[[REST]]
func.func @lowered(%n: index) {
  affine.for %i = 0 to %n {
    %three = arith.constant 3 : index
    %rest = arith.remui %n, %three : index
    affine.for %j = 0 to %rest {
    }
  }
  return
}
