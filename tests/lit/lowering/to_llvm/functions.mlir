// RUN: minimlir-opt %s --convert-to-llvm | filecheck %s

// CHECK: llvm.func private @imported(%arg0: i64, %arg1: !llvm.ptr) -> f32
// CHECK: llvm.call @_mlir_ciface_imported
// CHECK: llvm.func @_mlir_ciface_imported(!llvm.ptr) -> f32
func.func private @imported(memref<*xf32>) -> f32 attributes {llvm.emit_c_interface}

// CHECK: llvm.func @exported(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i8 {llvm.signext})
// CHECK-SAME: -> !llvm.struct<(struct<(ptr, ptr, i64)>, i8)>
// CHECK: llvm.func @_mlir_ciface_exported(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i8 {llvm.signext})
// CHECK: %[[BOTH:.*]] = llvm.call @exported
// CHECK-NEXT: llvm.store %[[BOTH]], %arg0
func.func @exported(%m: memref<f32>, %x: si8 {llvm.signext}) -> (memref<f32>, si8)
    attributes {llvm.emit_c_interface} {
  return %m, %x : memref<f32>, si8
}

// CHECK: llvm.func @bare(%arg0: !llvm.ptr) -> !llvm.ptr
// CHECK-NEXT: llvm.return %arg0
func.func @bare(%m: memref<4xf32>) -> memref<4xf32> attributes {llvm.bareptr} {
  return %m : memref<4xf32>
}

// CHECK: llvm.func extern_weak @variadic(i32, ...)
func.func private @variadic(i32) attributes {func.varargs = true, llvm.linkage = #llvm.linkage<extern_weak>}
