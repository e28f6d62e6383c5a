// RUN: minimlir-run %s | filecheck %s --match-full-lines
// RUN: minimlir-opt %s --finalize-memref-to-llvm --convert-scf-to-cf --convert-func-to-llvm \
// RUN:   --convert-cf-to-llvm | minimlir-run - -O0 | filecheck %s --match-full-lines

memref.global "private" @data : memref<6xi32> = dense<[10, 11, 12, 13, 14, 15]>

func.func @prefix(%n: index) -> memref<*xi32> {
  %g = memref.get_global @data : memref<6xi32>
  %v = memref.subview %g[0] [%n] [1] : memref<6xi32> to memref<?xi32, strided<[1]>>
  %u = memref.cast %v : memref<?xi32, strided<[1]>> to memref<*xi32>
  return %u : memref<*xi32>
}

func.func @length(%u: memref<*xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %u, %c0 : memref<*xi32>
  vector.print %n : index
  return
}

func.func @reshaped(%shape: memref<?xi8>) -> memref<*xi32> {
  %g = memref.get_global @data : memref<6xi32>
  %u = memref.reshape %g(%shape) : (memref<6xi32>, memref<?xi8>) -> memref<*xi32>
  return %u : memref<*xi32>
}

memref.global "private" constant @shape : memref<3xi8> = dense<[3, 1, 2]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %many = arith.constant 1000001 : index
  %one = call @prefix(%c1) : (index) -> memref<*xi32>
  %two = call @prefix(%c2) : (index) -> memref<*xi32>

  // Two values trade places, while two more lag behind a fresh one. The stack must not grow.
  %r:4 = scf.for %i = %c0 to %many step %c1 iter_args(%a = %one, %b = %two, %old = %one, %older = %one)
      -> (memref<*xi32>, memref<*xi32>, memref<*xi32>, memref<*xi32>) {
    %rest = arith.remui %i, %c5 : index
    %n = arith.subi %c5, %rest : index
    %new = func.call @prefix(%n) : (index) -> memref<*xi32>
    scf.yield %b, %a, %new, %old : memref<*xi32>, memref<*xi32>, memref<*xi32>, memref<*xi32>
  }
  // CHECK: 2
  // CHECK-NEXT: 1
  // CHECK-NEXT: 5
  // CHECK-NEXT: 1
  call @length(%r#0) : (memref<*xi32>) -> ()
  call @length(%r#1) : (memref<*xi32>) -> ()
  call @length(%r#2) : (memref<*xi32>) -> ()
  call @length(%r#3) : (memref<*xi32>) -> ()

  %fixed = memref.get_global @shape : memref<3xi8>
  %shape = memref.cast %fixed : memref<3xi8> to memref<?xi8>
  %u = call @reshaped(%shape) : (memref<?xi8>) -> memref<*xi32>
  // CHECK-NEXT: 3
  %rank = memref.rank %u : memref<*xi32>
  vector.print %rank : index
  %copy = memref.alloca() : memref<3x1x2xi32>
  %target = memref.cast %copy : memref<3x1x2xi32> to memref<*xi32>
  %far = memref.memory_space_cast %u : memref<*xi32> to memref<*xi32, 1>
  %near = memref.memory_space_cast %far : memref<*xi32, 1> to memref<*xi32>
  memref.copy %near, %target : memref<*xi32> to memref<*xi32>
  // CHECK-NEXT: 14
  %x = memref.load %copy[%c2, %c0, %c0] : memref<3x1x2xi32>
  vector.print %x : i32
  return
}
