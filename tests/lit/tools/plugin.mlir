// DEFINE: %{plugin} = %S/../../../examples/plugin
// RUN: minimlir-opt --load %{plugin}.py %{plugin}.mlir --verify-roundtrip --canonicalize | filecheck %s --check-prefix=CANON
// RUN: minimlir-opt --load=%{plugin}.py %{plugin}.mlir --lower-plugin-ops | filecheck %s --check-prefix=LOOP
// RUN: minimlir-opt -load %{plugin}.py %{plugin}.mlir --optimize | filecheck %s --check-prefix=FAST
// RUN: minimlir-opt --load %{plugin}.py %{plugin}.mlir --lower-to-llvm | minimlir-run | filecheck %s --check-prefix=OUT
// RUN: minimlir-run --load %{plugin}.py %{plugin}.mlir | filecheck %s --check-prefix=OUT
// RUN: minimlir-opt --load %{plugin}.py %s --verify-diagnostics

// CANON: %[[COLUMN:.*]] = memref.subview
// CANON: toy.scale %[[COLUMN]] by %{{.*}} : memref<3xf32, strided<[2], offset: 1>>

// LOOP: scf.for
// LOOP-NEXT: memref.load
// LOOP-NEXT: arith.mulf
// LOOP-NEXT: memref.store

// FAST-NOT: toy.scale
// FAST: arith.mulf
// FAST-NOT: toy.scale

// OUT: [1, 20]
// OUT-NEXT: [3, 40]
// OUT-NEXT: [5, 60]

func.func @integers(%row: memref<4xi32>, %factor: i32) {
  // expected-error @+1 {{'toy.scale' op needs one dimension of floats, not memref<4xi32>}}
  toy.scale %row by %factor : memref<4xi32>
  return
}
