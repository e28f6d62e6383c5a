// RUN: minimlir-opt %s --split-input-file --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | minimlir-opt --split-input-file | filecheck %s

// CHECK-LABEL: @branches
func.func @branches(%c: i1, %x: i8) {
  // CHECK-NEXT: cf.assert %arg0, "say \22no\22"
  cf.assert %c, "say \"no\""
  // CHECK-NEXT: cf.cond_br %arg0 weights([9, 1]), ^bb1(%arg1 : i8), ^bb2
  cf.cond_br %c weights([9, 1]), ^again(%x : i8), ^done
^again(%y: i8):
  // CHECK: cf.switch %0 : i8, [
  // CHECK-NEXT: default: ^bb2,
  // CHECK-NEXT: 255: ^bb1(%arg1 : i8)
  // CHECK-NEXT: ]
  cf.switch %y : i8, [default: ^done, -1: ^again(%x : i8)]
^done:
  return
}

// -----

func.func @wrong_type(%x: i8) {
  // expected-error @+1 {{values passed to successor 1 must have the types (f32), not (i8)}}
  cf.switch %x : i8, [default: ^done, 4: ^next(%x : i8)]
^next(%y: f32):
  cf.br ^done
^done:
  return
}

// -----

func.func @one_weight(%c: i1) {
  // expected-error @+1 {{needs 2 weights}}
  cf.cond_br %c weights([1]), ^done, ^done
^done:
  return
}
