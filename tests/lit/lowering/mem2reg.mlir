// RUN: minimlir-opt %s --mem2reg --allow-unregistered-dialect | filecheck %s

// CHECK-LABEL: @written_on_one_side
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0.0{{.*}} : f32
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2(%[[ZERO]] : f32)
// CHECK: cf.br ^bb2(%arg1 : f32)
// CHECK-NEXT: ^bb2(%[[JOINED:.*]]: f32):
// CHECK-NEXT: return %[[JOINED]]
func.func @written_on_one_side(%c: i1, %x: f32) -> f32 {
  %slot = memref.alloca() : memref<f32>
  cf.cond_br %c, ^write, ^join
^write:
  memref.store %x, %slot[] : memref<f32>
  cf.br ^join
^join:
  %y = memref.load %slot[] : memref<f32>
  return %y : f32
}

// CHECK-LABEL: @never_written
// CHECK-DAG: %[[LANES:.*]] = arith.constant dense<0> : vector<2xi8>
// CHECK-DAG: %[[PAIR:.*]] = complex.constant [0.0
// CHECK: %[[SIGNED:.*]] = memref.load
// CHECK: "test.use"(%[[LANES]], %[[PAIR]], %[[SIGNED]])
func.func @never_written() {
  %lanes = memref.alloca() : memref<vector<2xi8>>
  %pair = memref.alloca() : memref<complex<f32>>
  %signed = memref.alloca() : memref<si8>
  %0 = memref.load %lanes[] : memref<vector<2xi8>>
  %1 = memref.load %pair[] : memref<complex<f32>>
  %2 = memref.load %signed[] : memref<si8>
  "test.use"(%0, %1, %2) : (vector<2xi8>, complex<f32>, si8) -> ()
  return
}

// CHECK-LABEL: @regions
// CHECK-NEXT: %[[OUTER:.*]] = memref.alloca
// CHECK-NEXT: scf.if
// CHECK-NEXT: memref.store %arg1, %[[OUTER]][]
// CHECK-NEXT: }
func.func @regions(%c: i1, %x: f32) {
  %outer = memref.alloca() : memref<f32>
  scf.if %c {
    %inner = memref.alloca() : memref<f32>
    memref.store %x, %inner[] : memref<f32>
    %y = memref.load %inner[] : memref<f32>
    memref.store %y, %outer[] : memref<f32>
  }
  return
}

// CHECK-LABEL: @address_in_a_slot
// CHECK-NEXT: return %arg0
func.func @address_in_a_slot(%x: f32) -> f32 {
  %slot = memref.alloca() : memref<f32>
  %holder = memref.alloca() : memref<memref<f32>>
  memref.store %slot, %holder[] : memref<memref<f32>>
  %again = memref.load %holder[] : memref<memref<f32>>
  memref.store %x, %again[] : memref<f32>
  %y = memref.load %slot[] : memref<f32>
  return %y : f32
}

// CHECK-LABEL: @unknown_branch
// CHECK: memref.load
func.func @unknown_branch(%x: f32) -> f32 {
  %slot = memref.alloca() : memref<f32>
  "some.branch"()[^write, ^join] : () -> ()
^write:
  memref.store %x, %slot[] : memref<f32>
  cf.br ^join
^join:
  %y = memref.load %slot[] : memref<f32>
  return %y : f32
}

// CHECK-LABEL: @loop_variable_replaces_a_symbol
// CHECK: affine.apply #{{.*}}(%arg0){{$}}
func.func @loop_variable_replaces_a_symbol() {
  affine.for %i = 0 to 4 {
    %slot = memref.alloca() : memref<index>
    memref.store %i, %slot[] : memref<index>
    %0 = memref.load %slot[] : memref<index>
    %1 = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%0]
    "test.use"(%1) : (index) -> ()
  }
  return
}
