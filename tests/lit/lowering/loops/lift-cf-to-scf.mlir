// RUN: minimlir-opt %s --lift-cf-to-scf --verify-diagnostics | filecheck %s --check-prefixes=CHECK,ALL
// RUN: minimlir-opt %s --lift-cf-to-scf=optimizes | filecheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: @top_tested
// CHECK-NEXT: %[[END:.*]] = scf.while (%[[I:.*]] = %arg0)
// CHECK-NEXT: %[[MORE:.*]] = arith.cmpi slt, %[[I]], %arg1
// CHECK-NEXT: scf.condition(%[[MORE]]) %[[I]]
// CHECK: arith.addi
// CHECK: return %[[END]]
func.func @top_tested(%first: i32, %n: i32) -> i32 {
  cf.br ^test(%first : i32)
^test(%i: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^body, ^end
^body:
  %next = arith.addi %i, %i : i32
  cf.br ^test(%next : i32)
^end:
  return %i : i32
}

// CHECK-LABEL: @two_exits
// ALL: scf.while
// ALL-NOT: cf.cond_br
// FAST-NOT: scf.
// CHECK: return
func.func @two_exits(%flags: memref<?xi1>, %first: index, %n: index) -> index {
  cf.br ^test(%first : index)
^test(%i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^missing
^body:
  %flag = memref.load %flags[%i] : memref<?xi1>
  %next = arith.addi %i, %i : index
  cf.cond_br %flag, ^found, ^test(%next : index)
^found:
  return %i : index
^missing:
  return %n : index
}

// CHECK-LABEL: @two_entries
// ALL: scf.while
// ALL: scf.index_switch
// FAST: cf.cond_br
func.func @two_entries(%c: i1, %flag: memref<i1>) {
  cf.cond_br %c, ^one, ^other
^one:
  %again = memref.load %flag[] : memref<i1>
  cf.cond_br %again, ^other, ^end
^other:
  memref.store %c, %flag[] : memref<i1>
  cf.br ^one
^end:
  return
}

// CHECK-LABEL: @endless
// ALL: scf.if
// ALL-COUNT-2: scf.while
// ALL: ub.unreachable
// FAST-NOT: scf.
func.func @endless(%c: i1) {
  cf.cond_br %c, ^one, ^other
^one:
  cf.br ^one
^other:
  cf.br ^other
}

// An index cannot tell these cases apart.
// CHECK-LABEL: @wide_switch
// CHECK: arith.cmpi eq, %arg0
// CHECK: scf.index_switch
func.func @wide_switch(%flag: i128, %x: f32, %y: f32) -> f32 {
  cf.switch %flag : i128, [default: ^end(%x : f32), 0: ^end(%y : f32)]
^end(%z: f32):
  return %z : f32
}

// CHECK-LABEL: @nested_region
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: scf.if %arg0 -> (f32)
func.func @nested_region(%c: i1, %x: f32, %y: f32) -> f32 {
  %z = scf.execute_region -> f32 {
    cf.cond_br %c, ^yes, ^no
  ^yes:
    scf.yield %x : f32
  ^no:
    scf.yield %y : f32
  }
  return %z : f32
}

// Inside a conditional the bound is no symbol.
// CHECK-LABEL: @affine_version
// CHECK: cf.cond_br
// expected-warning @below {{not lifted: an affine op uses a value that would no longer be a symbol}}
func.func @affine_version(%c: i1, %size: memref<index>, %out: memref<?xi1>) {
  cf.cond_br %c, ^work, ^end
^work:
  %n = memref.load %size[] : memref<index>
  affine.for %i = 0 to %n {
    affine.store %c, %out[%i] : memref<?xi1>
  }
  return
^end:
  return
}

// CHECK-LABEL: @other_branch
// CHECK-NEXT: llvm.br
// expected-warning @below {{not lifted: 'llvm.br' is not a branch of cf}}
func.func @other_branch() {
  llvm.br ^end
^end:
  return
}
