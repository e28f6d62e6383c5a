// RUN: minimlir-opt %s --inline --split-input-file | filecheck %s

// CHECK-NOT: @double
// CHECK-LABEL: @folds_after_inlining
// CHECK-NEXT: arith.constant 12 : i32
func.func private @double(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}
func.func @folds_after_inlining() -> i32 {
  %three = arith.constant 3 : i32
  %f = constant @double : (i32) -> i32
  %0 = call @double(%three) : (i32) -> i32
  %1 = call_indirect %f(%0) : (i32) -> i32
  return %1 : i32
}

// -----

func.func private @effect()
func.func private @branching(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^yes, ^no
^yes:
  call @effect() : () -> ()
  return %a : i32
^no:
  return %b : i32
}
// CHECK-LABEL: @many_blocks
// CHECK: cf.cond_br
// CHECK: scf.if
// CHECK-NEXT: call @branching
func.func @many_blocks(%c: i1, %a: i32, %b: i32) -> i32 {
  %0 = call @branching(%c, %a, %b) : (i1, i32, i32) -> i32
  scf.if %c {
    %1 = func.call @branching(%c, %0, %b) : (i1, i32, i32) -> i32
  }
  return %0 : i32
}

// -----

// CHECK-LABEL: func @ping
// CHECK-NEXT: call @pong
// CHECK-LABEL: func @pong
// CHECK-NEXT: call @ping
func.func @ping() {
  call @pong() : () -> ()
  return
}
func.func @pong() {
  call @ping() : () -> ()
  return
}

// -----

func.func private @use(memref<64xi8>)
func.func private @scratch() {
  %0 = memref.alloca() : memref<64xi8>
  call @use(%0) : (memref<64xi8>) -> ()
  return
}
// CHECK-LABEL: @stack_does_not_grow
// CHECK-NEXT: memref.alloca
// CHECK: affine.for
// CHECK-NEXT: call @scratch
func.func @stack_does_not_grow() {
  call @scratch() : () -> ()
  affine.for %i = 0 to 1000000 {
    func.call @scratch() : () -> ()
  }
  return
}
// CHECK-LABEL: @ops_that_become_loops
// CHECK-NOT: memref.alloca
// CHECK-COUNT-2: call @scratch
func.func @ops_that_become_loops(%m: memref<?xi8>, %n: index, %x: i8) -> tensor<?xi8> {
  linalg.map outs(%m : memref<?xi8>) (%old: i8) {
    func.call @scratch() : () -> ()
    linalg.yield %x : i8
  }
  %t = tensor.generate %n {
  ^bb0(%i: index):
    func.call @scratch() : () -> ()
    tensor.yield %x : i8
  } : tensor<?xi8>
  return %t : tensor<?xi8>
}
// CHECK-LABEL: @recursion
// CHECK-NOT: memref.alloca
// CHECK: call @scratch
func.func @recursion(%again: i1) {
  call @scratch() : () -> ()
  scf.if %again {
    func.call @recursion(%again) : (i1) -> ()
  }
  return
}

// -----

func.func private @clear(%m: memref<?xindex>, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %n, %m[%i] : memref<?xindex>
  }
  return
}
// CHECK-LABEL: @bounds_stay_symbols
// CHECK: affine.for
// CHECK-NEXT: affine.for %{{.*}} = 0 to %arg1
// CHECK: call @clear
func.func @bounds_stay_symbols(%m: memref<?xindex>, %n: index) {
  affine.for %i = 0 to 4 {
    func.call @clear(%m, %n) : (memref<?xindex>, index) -> ()
    %loaded = memref.load %m[%i] : memref<?xindex>
    func.call @clear(%m, %loaded) : (memref<?xindex>, index) -> ()
  }
  return
}
