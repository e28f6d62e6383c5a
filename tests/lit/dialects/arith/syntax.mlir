// RUN: minimlir-opt %s | filecheck %s
// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt | filecheck %s

// CHECK-LABEL: @names
// CHECK-NEXT: %c-3 = arith.constant -3 : index
// CHECK-NEXT: %c-1_i8 = arith.constant -1 : i8
// CHECK-NEXT: %true = arith.constant true
// CHECK-NEXT: %cst = arith.constant dense<5.000000e-01> : vector<2xf16>
// CHECK-NEXT: %sum, %overflow = arith.addui_extended %c-3, %c-3 : index, i1
// CHECK-NEXT: %low, %high = arith.mulsi_extended %c-1_i8, %c-1_i8 : i8
func.func @names() {
  %0 = arith.constant -3 : index
  %1 = arith.constant 255 : i8
  %2 = arith.constant 1 : i1
  %3 = arith.constant dense<0.5> : vector<2xf16>
  %4:2 = arith.addui_extended %0, %0 : index, i1
  %5:2 = arith.mulsi_extended %1, %1 : i8
  return
}

// CHECK-LABEL: @flags
// CHECK-NEXT: arith.shli %arg0, %arg0 overflow<nsw, nuw> : i32
// CHECK-NEXT: arith.divui %arg0, %arg0 exact : i32
// CHECK-NEXT: arith.addf %arg1, %arg1 fastmath<nnan,nsz> : f32
// CHECK-NEXT: arith.cmpf ult, %arg1, %arg1 : f32
// CHECK-NEXT: arith.truncf %arg1 upward fastmath<fast> : f32 to bf16
// CHECK-NEXT: arith.select %arg2, %arg2, %arg2 : vector<2xi1>, vector<2xi1>
func.func @flags(%n: i32, %x: f32, %mask: vector<2xi1>) {
  %0 = arith.shli %n, %n overflow<nuw, nsw> : i32
  %1 = arith.divui %n, %n exact : i32
  %2 = arith.addf %x, %x fastmath<nsz, nnan> : f32
  %3 = arith.cmpf ult, %x, %x fastmath<none> : f32
  %4 = arith.truncf %x upward fastmath<fast> : f32 to bf16
  %5 = arith.select %mask, %mask, %mask : vector<2xi1>, vector<2xi1>
  return
}

// CHECK-LABEL: @only_a_scalar_must_be_signless
// CHECK-NEXT: arith.constant dense<200> : vector<4xui8>
func.func @only_a_scalar_must_be_signless() {
  %0 = arith.constant dense<200> : vector<4xui8>
  return
}
