// RUN: minimlir-opt %s --symbol-dce | filecheck %s

// CHECK-NOT: dead
memref.global "private" @dead_global : memref<i32>
func.func private @dead_cycle() {
  %0 = memref.get_global @dead_global : memref<i32>
  call @dead_cycle() : () -> ()
  return
}

// CHECK: @called
func.func private @called()

// CHECK: @main
func.func @main() attributes {my.uses = [@inner::@named]} {
  call @called() : () -> ()
  return
}

// CHECK: module @inner
// CHECK-NEXT: @named
// CHECK-NOT: dead
module @inner attributes {sym_visibility = "private"} {
  func.func @named() { return }
  func.func @dead_though_public() { return }
}
