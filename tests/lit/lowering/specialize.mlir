// RUN: minimlir-opt %s --specialize='function=f facts="0: strides(?, 1) order(0, 1) noalias distinct; 2: strides(?, 1) noalias"' | filecheck %s
// RUN: not minimlir-opt %s --specialize='function=g' 2>&1 | filecheck %s --check-prefix=NAME
// RUN: not minimlir-opt %s --specialize='function=f facts=1:noalias' 2>&1 | filecheck %s --check-prefix=TYPE
// RUN: not minimlir-opt %s --specialize='function=f facts="2:strides(?,2)"' 2>&1 | filecheck %s --check-prefix=STRIDE
// RUN: not minimlir-opt %s --specialize='function=f facts="0:order(1,1)"' 2>&1 | filecheck %s --check-prefix=ORDER

// NAME: defines no function @g
// TYPE: index is not a ranked and strided memref
// STRIDE: has the stride 1, not 2
// ORDER: must have each of 0, 1 once

!view = memref<?x?xf32, strided<[?, ?], offset: ?>>

// Calls in the module, its own too, go to a copy that assumes nothing.
// CHECK: func.func private @f_general(%{{.*}}: memref<?x?xf32, strided<[?, ?], offset: ?>>, %{{.*}}: index, %{{.*}}: memref<?x?xf32>)
// CHECK: call @f_general

// CHECK: func.func @f(%[[A:.*]]: memref<?x?xf32, strided<[?, 1], offset: ?>> {llvm.noalias, minimlir.no_self_overlap, minimlir.stride_order = array<i64: 0, 1>},
// CHECK-SAME: memref<?x?xf32> {llvm.noalias})
// CHECK-NEXT: %[[CAST:.*]] = memref.cast %[[A]]
// CHECK-NEXT: call @f_general(%[[CAST]],
func.func @f(%a: !view, %n: index, %b: memref<?x?xf32>) {
  call @f(%a, %n, %b) : (!view, index, memref<?x?xf32>) -> ()
  return
}

// CHECK: func.func @caller
// CHECK-NEXT: call @f_general
func.func @caller(%a: !view, %n: index, %b: memref<?x?xf32>) {
  call @f(%a, %n, %b) : (!view, index, memref<?x?xf32>) -> ()
  return
}
