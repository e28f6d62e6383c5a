// RUN: minimlir-opt %s --canonicalize | filecheck %s

!pair = !llvm.struct<(i32, array<2 x i32>)>

// CHECK-LABEL: @extract_what_was_inserted
// CHECK-NEXT: llvm.return %arg1
llvm.func @extract_what_was_inserted(%s: !pair, %x: i32, %y: i32) -> i32 {
  %0 = llvm.insertvalue %x, %s[1, 0] : !pair
  %1 = llvm.insertvalue %y, %0[1, 1] : !pair
  %2 = llvm.extractvalue %1[1] : !pair
  %3 = llvm.extractvalue %2[0] : !llvm.array<2 x i32>
  llvm.return %3 : i32
}

// CHECK-LABEL: @member_is_partly_replaced
// CHECK-NEXT: %0 = llvm.insertvalue %arg1, %arg0[1, 0]
// CHECK-NEXT: llvm.extractvalue %0[1]
llvm.func @member_is_partly_replaced(%s: !pair, %x: i32) -> !llvm.array<2 x i32> {
  %0 = llvm.insertvalue %x, %s[1, 0] : !pair
  %1 = llvm.insertvalue %x, %0[0] : !pair
  %2 = llvm.extractvalue %1[1] : !pair
  llvm.return %2 : !llvm.array<2 x i32>
}

// CHECK-LABEL: @addresses
// CHECK-NEXT: llvm.getelementptr %arg0[3]
llvm.func @addresses(%p: !llvm.ptr) -> !llvm.ptr {
  %zero = llvm.mlir.constant(0) : i64
  %three = llvm.mlir.constant(3) : i64
  %0 = llvm.getelementptr %p[%zero] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  %1 = llvm.getelementptr %0[%three] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  llvm.return %1 : !llvm.ptr
}

// CHECK-LABEL: @cast_and_back
// CHECK-NEXT: llvm.return %arg0
llvm.func @cast_and_back(%x: f32) -> f32 {
  %0 = llvm.bitcast %x : f32 to i32
  %1 = llvm.bitcast %0 : i32 to f32
  llvm.return %1 : f32
}

// CHECK-LABEL: @constants_of_other_types
// CHECK-DAG: arith.constant 9223372036854775807 : i64
// CHECK-DAG: arith.constant 2130706432 : i32
// CHECK-DAG: arith.constant dense<[2, 0]> : vector<2xi8>
func.func @constants_of_other_types() -> (i64, i32, vector<2xi8>) {
  %all = llvm.mlir.constant(-1 : i32) : i64
  %two = llvm.mlir.constant(2 : index) : i64
  %bits = llvm.mlir.constant(1.0 : f32) : i32
  %flags = llvm.mlir.constant(dense<[true, false]> : tensor<2xi1>) : vector<2xi8>
  %0 = arith.divui %all, %two : i64
  %1 = arith.addi %bits, %bits : i32
  %2 = arith.addi %flags, %flags : vector<2xi8>
  return %0, %1, %2 : i64, i32, vector<2xi8>
}
