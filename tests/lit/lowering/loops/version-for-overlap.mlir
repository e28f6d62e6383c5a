// RUN: minimlir-opt %s --version-for-overlap | filecheck %s
// RUN: minimlir-opt %s --version-for-overlap --version-for-overlap | filecheck %s
// RUN: minimlir-opt %s --optimize --optimize | filecheck %s --check-prefix=TWICE
// RUN: not minimlir-opt %s --pass-pipeline='builtin.module(func.func(version-for-overlap))' 2>&1 | filecheck %s --check-prefix=NESTED

// TWICE-NOT: {{(fast|general)(_0|.*\.fast\(|.*\.general\()}}
// NESTED: has no symbol table, so --version-for-overlap cannot run on it

!v = memref<8xf32>
!any = memref<?xf32, strided<[?], offset: ?>>
memref.global "private" @variable : !v = uninitialized
memref.global "private" constant @table : !v = dense<1.0>
func.func private @unknown()

// The two readers are not compared.
// CHECK-LABEL: func.func @add(
// CHECK-COUNT-4: arith.cmpi slt
// CHECK-NOT:  arith.cmpi
// CHECK:      scf.if
// CHECK-NEXT:   call @add.general(%arg0, %arg1, %arg2)
// CHECK-NEXT: } else {
// CHECK-NEXT:   call @add.fast(%arg0, %arg1, %arg2)
// CHECK:      private @add.fast(%arg0: memref<8xf32> {llvm.noalias}, %arg1: memref<8xf32> {llvm.noalias}, %arg2: memref<8xf32> {llvm.noalias}) attributes {no_inline}
// CHECK:      private @add.general(%arg0: memref<8xf32>, %arg1: memref<8xf32>, %arg2: memref<8xf32>) attributes {no_inline}
func.func @add(%a: !v, %b: !v, %c: !v) attributes {llvm.emit_c_interface} {
  linalg.add ins(%a, %b : !v, !v) outs(%c : !v)
  return
}

// CHECK-LABEL: func.func @strided(
// CHECK-NOT: extract_aligned_pointer
// CHECK:     private @strided.fast(%arg0: memref<?xf32, strided<[1], offset: ?>> {llvm.noalias, minimlir.no_self_overlap}
func.func @strided(%a: !any, %x: f32) -> !any {
  linalg.fill ins(%x : f32) outs(%a : !any)
  return %a : !any
}

// CHECK-LABEL: func.func @by_columns(
// CHECK: private @by_columns.fast(%arg0: memref<4x4xf32, strided<[1, ?]>> {llvm.noalias, minimlir.no_self_overlap}
func.func @by_columns(%a: memref<4x4xf32, strided<[1, ?]>>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%a : memref<4x4xf32, strided<[1, ?]>>)
  return
}

// A test that could never pass is left out.
// CHECK-LABEL: func.func @overlaps_itself(
// CHECK: call @overlaps_itself.fast
// CHECK: private @overlaps_itself.fast(%arg0: memref<8xf32> {llvm.noalias}, %arg1: memref<8xf32, strided<[0]>> {llvm.noalias})
func.func @overlaps_itself(%a: !v, %b: memref<8xf32, strided<[0]>>) {
  linalg.copy ins(%a : !v) outs(%b : memref<8xf32, strided<[0]>>)
  return
}

// CHECK-LABEL: func.func @reads_a_constant(
// CHECK: call @reads_a_constant.fast
func.func @reads_a_constant(%a: !v, %c: !v) {
  %b = memref.get_global @table : !v
  linalg.add ins(%a, %b : !v, !v) outs(%c : !v)
  return
}

// CHECK-LABEL: func.func @writes_in_a_callee(
// CHECK: call @writes_in_a_callee.fast
func.func @writes_in_a_callee(%a: !v, %c: !v) {
  affine.for %i = 0 to 4 {
    func.call @add(%a, %a, %c) : (!v, !v, !v) -> ()
  }
  return
}

// None of the rest can gain.
// CHECK-LABEL: func.func @no_loop(
// CHECK-NOT: .fast
func.func @no_loop(%a: memref<f32>, %b: memref<f32>) {
  %x = memref.load %a[] : memref<f32>
  memref.store %x, %b[] : memref<f32>
  return
}

func.func @only_reads(%a: !v, %b: !v) -> !v {
  %c = memref.alloc() : !v
  linalg.add ins(%a, %b : !v, !v) outs(%c : !v)
  return %c : !v
}

func.func @known(%a: !v, %b: !v, %c: !v {llvm.noalias}) {
  linalg.add ins(%a, %b : !v, !v) outs(%c : !v)
  return
}

func.func @promised(%a: !v, %b: !v) {
  %x, %y = memref.distinct_objects %a, %b : !v, !v
  memref.copy %x, %y : !v to !v
  return
}

func.func @reads_a_variable(%a: !v, %c: !v) {
  %b = memref.get_global @variable : !v
  linalg.add ins(%a, %b : !v, !v) outs(%c : !v)
  return
}

func.func @calls_unknown_code(%a: !v, %b: !v) {
  memref.copy %a, %b : !v to !v
  call @unknown() : () -> ()
  return
}

func.func @reaches_outside(%a: memref<1xf32>, %b: !v) {
  %wide = memref.reinterpret_cast %a to offset: [0], sizes: [8], strides: [1] : memref<1xf32> to !v
  memref.copy %wide, %b : !v to !v
  return
}

func.func @unranked(%a: memref<*xf32>, %b: !v) {
  %ranked = memref.cast %a : memref<*xf32> to !v
  memref.copy %ranked, %b : !v to !v
  return
}

func.func @frees(%a: !v, %b: !v) {
  memref.copy %a, %b : !v to !v
  memref.dealloc %a : !v
  return
}
