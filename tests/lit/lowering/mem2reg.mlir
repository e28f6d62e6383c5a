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
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0.0
// CHECK-NEXT: %[[HELD:.*]] = scf.if %arg0 -> (f32) {
// CHECK-NEXT: scf.yield %arg1
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.yield %[[ZERO]]
// CHECK: return %[[HELD]]
func.func @regions(%c: i1, %x: f32) -> f32 {
  %outer = memref.alloca() : memref<f32>
  scf.if %c {
    %inner = memref.alloca() : memref<f32>
    memref.store %x, %inner[] : memref<f32>
    %y = memref.load %inner[] : memref<f32>
    memref.store %y, %outer[] : memref<f32>
  }
  %held = memref.load %outer[] : memref<f32>
  return %held : f32
}

// A sum that starts afresh in the second loop is carried by the third alone.
// CHECK-LABEL: @carried_only_where_needed
// CHECK-NEXT: affine.for %{{.*}} = 0 to 4 {
// CHECK-NEXT: affine.for %{{.*}} = 0 to 4 {
// CHECK-NEXT: %[[SUM:.*]] = affine.for %{{.*}} = 0 to 4 iter_args(%{{.*}} = %arg0) -> (f32) {
// CHECK: affine.store %[[SUM]], %arg1
func.func @carried_only_where_needed(%x: f32, %out: memref<4x4xf32>) {
  %sum = memref.alloca() : memref<1xf32>
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      affine.store %x, %sum[0] : memref<1xf32>
      affine.for %k = 0 to 4 {
        %old = affine.load %sum[0] : memref<1xf32>
        %new = arith.addf %old, %x : f32
        affine.store %new, %sum[0] : memref<1xf32>
      }
      %total = affine.load %sum[0] : memref<1xf32>
      affine.store %total, %out[%i, %j] : memref<4x4xf32>
    }
  }
  return
}

// CHECK-LABEL: @parallel
// CHECK-NEXT: %[[WRITTEN:.*]] = memref.alloca
// CHECK-NEXT: scf.forall
// CHECK-NEXT: memref.store %arg0, %[[WRITTEN]][]
func.func @parallel(%x: f32) {
  %read = memref.alloca() : memref<f32>
  %written = memref.alloca() : memref<f32>
  memref.store %x, %read[] : memref<f32>
  scf.forall (%i) in (4) {
    %y = memref.load %read[] : memref<f32>
    memref.store %y, %written[] : memref<f32>
  }
  return
}

// CHECK-LABEL: @pointers
// CHECK-COUNT-2: llvm.alloca
// CHECK-NOT: llvm.alloca
// CHECK: llvm.return %arg0
llvm.func @pointers(%x: i32) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %plain = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %volatile = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %punned = llvm.alloca %one x f32 : (i32) -> !llvm.ptr
  llvm.store %x, %plain : i32, !llvm.ptr
  llvm.store volatile %x, %volatile : i32, !llvm.ptr
  llvm.store %x, %punned : i32, !llvm.ptr
  %y = llvm.load %plain : !llvm.ptr -> i32
  llvm.return %y : i32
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
