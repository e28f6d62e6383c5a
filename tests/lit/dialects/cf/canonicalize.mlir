// RUN: minimlir-opt %s --canonicalize=test-convergence | filecheck %s
// RUN: minimlir-opt %s --canonicalize=region-simplify=aggressive | filecheck %s --check-prefix=MERGED
// RUN: not minimlir-opt %s --canonicalize=region-simplify=wild 2>&1 | filecheck %s --check-prefix=REFUSED

// REFUSED: must be disabled, normal or aggressive, not 'wild'

// CHECK-LABEL: @diamond
// CHECK-NEXT: %[[R:.*]] = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT: return %[[R]]
func.func @diamond(%c: i1, %x: f32, %y: f32) -> f32 {
  cf.cond_br %c, ^left, ^right(%y : f32)
^left:
  cf.br ^join(%x : f32)
^right(%z: f32):
  cf.br ^join(%z : f32)
^join(%r: f32):
  return %r : f32
}

// CHECK-LABEL: @decided_twice
// CHECK: cf.cond_br
// CHECK-NOT: cf.
// CHECK: "test.yes"(%true)
func.func @decided_twice(%c: i1) {
  cf.cond_br %c, ^again, ^no
^again:
  cf.assert %c, "just tested"
  "test.work"() : () -> ()
  cf.cond_br %c, ^yes, ^no
^yes:
  "test.yes"(%c) : (i1) -> ()
  return
^no:
  return
}

// CHECK-LABEL: @cases
// CHECK: default: ^bb1,
// CHECK-NEXT: 1: ^bb2
// CHECK-NEXT: ]
// CHECK-NOT: cf.switch
func.func @cases(%x: i32) {
  cf.switch %x : i32, [default: ^other, 1: ^one, 2: ^other]
^other:
  "test.other"() : () -> ()
  cf.switch %x : i32, [default: ^done, 1: ^one]
^one:
  "test.one"() : () -> ()
  return
^done:
  return
}

// CHECK-LABEL: @spins
// CHECK: ^bb1:
// CHECK-NEXT: cf.br ^bb1
func.func @spins() {
  cf.br ^ping
^ping:
  cf.br ^pong
^pong:
  cf.br ^ping
}

// CHECK-LABEL: @twins
// CHECK-COUNT-2: "test.use"
// MERGED-LABEL: @twins
// MERGED-NEXT: %[[R:.*]] = arith.select %arg0, %arg1, %arg2
// MERGED-NEXT: "test.use"(%[[R]])
// MERGED-NEXT: return
func.func @twins(%c: i1, %x: f32, %y: f32) {
  cf.cond_br %c, ^left, ^right
^left:
  "test.use"(%x) : (f32) -> ()
  return
^right:
  "test.use"(%y) : (f32) -> ()
  return
}
