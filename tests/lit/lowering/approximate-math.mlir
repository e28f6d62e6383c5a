// RUN: minimlir-opt %s --approximate-math | filecheck %s
// RUN: minimlir-opt %s --approximate-math=fma=false | filecheck %s --check-prefix=UNFUSED

// CHECK-LABEL: func @inlined
// CHECK-NOT: math.exp
// CHECK: math.fma {{.*}} : vector<2x4xf32>
// CHECK-NOT: {{math.(exp|log|tanh|erf)|scf.if|fastmath}}
// CHECK: return
// UNFUSED-LABEL: func @inlined
// UNFUSED-NOT: {{math.(exp|log|tanh|erf|fma)}}
// UNFUSED: return
func.func @inlined(%x: vector<2x4xf32>) -> vector<2x4xf32> {
  %0 = math.exp %x fastmath<fast> : vector<2x4xf32>
  %1 = math.log %0 : vector<2x4xf32>
  %2 = math.tanh %1 : vector<2x4xf32>
  %3 = math.erf %2 : vector<2x4xf32>
  return %3 : vector<2x4xf32>
}

// CHECK-LABEL: func @large_angles
// CHECK: %[[LARGE:.*]] = arith.cmpf ogt
// CHECK-NEXT: %[[ROW:.*]] = vector.shape_cast %[[LARGE]]
// CHECK-NEXT: %[[FROZEN:.*]] = llvm.freeze %[[ROW]]
// CHECK-NEXT: %[[ANY:.*]] = vector.reduction <or>, %[[FROZEN]]
// CHECK: scf.if %[[ANY]]
// CHECK-NEXT: %[[SLOW:.*]] = math.sin
// CHECK-NEXT: arith.select %[[LARGE]], %[[SLOW]]
// UNFUSED-LABEL: func @large_angles
// UNFUSED-NEXT: math.sin
// UNFUSED-NEXT: return
func.func @large_angles(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.sin %x : vector<4xf64>
  return %0 : vector<4xf64>
}

// CHECK-LABEL: func @left_alone
// CHECK-NEXT: math.exp {{.*}} : f32
// CHECK-NEXT: math.exp {{.*}} : vector<4xf128>
// CHECK-NEXT: return
func.func @left_alone(%x: f32, %y: vector<4xf128>) -> (f32, vector<4xf128>) {
  %0 = math.exp %x : f32
  %1 = math.exp %y : vector<4xf128>
  return %0, %1 : f32, vector<4xf128>
}
