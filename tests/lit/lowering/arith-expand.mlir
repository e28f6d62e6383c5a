// RUN: minimlir-opt %s --arith-expand | filecheck %s

// CHECK-LABEL: @floor
// CHECK-NEXT: %[[QUOTIENT:.*]] = arith.divsi %arg0, %arg1
// CHECK: %[[LOWER:.*]] = arith.addi %[[QUOTIENT]], %c-1
// CHECK-NEXT: arith.select %{{.*}}, %[[LOWER]], %[[QUOTIENT]]
func.func @floor(%a: index, %b: index) -> index {
  %0 = arith.floordivsi %a, %b : index
  return %0 : index
}

// CHECK-LABEL: @maximum
// CHECK-NEXT: %0 = arith.cmpi ugt, %arg0, %arg1
// CHECK-NEXT: arith.select %0, %arg0, %arg1
func.func @maximum(%a: vector<4xi8>, %b: vector<4xi8>) -> vector<4xi8> {
  %0 = arith.maxui %a, %b : vector<4xi8>
  return %0 : vector<4xi8>
}

// CHECK-LABEL: @scaled
// CHECK-NEXT: %0 = arith.truncf %arg1 : f16 to f8E8M0FNU
// CHECK-NEXT: %1 = arith.extf %0 : f8E8M0FNU to f32
// CHECK-NEXT: %2 = arith.extf %arg0 : f4E2M1FN to f32
// CHECK-NEXT: arith.mulf %2, %1
func.func @scaled(%x: f4E2M1FN, %scale: f16) -> f32 {
  %0 = arith.scaling_extf %x, %scale : f4E2M1FN, f16 to f32
  return %0 : f32
}
