// RUN: minimlir-opt %s --convert-scf-to-cf --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @loop
// CHECK-NEXT: cf.br ^bb1(%arg0, %arg3 : index, f32)
// CHECK-NEXT: ^bb1(%0: index, %1: f32):
// CHECK-NEXT: %2 = arith.cmpi slt, %0, %arg1
// CHECK-NEXT: cf.cond_br %2, ^bb2, ^bb3
// CHECK-NEXT: ^bb2:
// CHECK-NEXT: %3 = arith.addf %1, %1
// CHECK-NEXT: %4 = arith.addi %0, %arg2
// CHECK-NEXT: cf.br ^bb1(%4, %3 : index, f32)
// CHECK-NEXT: ^bb3:
// CHECK-NEXT: return %1
func.func @loop(%lower: index, %upper: index, %step: index, %x: f32) -> f32 {
  %r = scf.for %i = %lower to %upper step %step iter_args(%a = %x) -> f32 {
    %twice = arith.addf %a, %a : f32
    scf.yield %twice : f32
  }
  return %r : f32
}

// CHECK-LABEL: @do_while
// CHECK: ^bb1:
// CHECK-NEXT: %0 = "test.more"
// CHECK-NEXT: cf.cond_br %0, ^bb1, ^bb2
func.func @do_while() {
  scf.while : () -> () {
    %more = "test.more"() : () -> i1
    scf.condition(%more)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: @no_room_for_blocks
// CHECK-NEXT: affine.for
// CHECK-NEXT: scf.if
func.func @no_room_for_blocks(%c: i1) {
  affine.for %i = 0 to 4 {
    scf.if %c { "test.work"() : () -> () }
  }
  return
}

// -----

func.func @tensors(%t: tensor<4xf32>) {
  // expected-error @+1 {{must be bufferized}}
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {}
  return
}
