// RUN: minimlir-opt %s --optimize-copies --expand-strided-metadata | filecheck %s

// Only an operand can give a reinterpret_cast a negative offset.
// CHECK-LABEL: @copy
// CHECK: memref.reinterpret_cast %{{.*}} to offset: [%c-5{{.*}}]
func.func @copy(%a: memref<9xi32, strided<[-1], offset: 3>>, %b: memref<9xi32> {llvm.noalias}) {
  memref.copy %a, %b : memref<9xi32, strided<[-1], offset: 3>> to memref<9xi32>
  return
}

// CHECK-LABEL: @view
// CHECK: memref.reinterpret_cast %{{.*}} to offset: [%c-2]
// CHECK: memref.cast
func.func @view(%a: memref<9xi32, strided<[-1], offset: 3>>) -> memref<2xi32, strided<[-1], offset: -2>> {
  %v = memref.subview %a[5] [2] [1] : memref<9xi32, strided<[-1], offset: 3>> to memref<2xi32, strided<[-1], offset: -2>>
  return %v : memref<2xi32, strided<[-1], offset: -2>>
}
