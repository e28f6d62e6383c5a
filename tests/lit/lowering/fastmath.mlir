// RUN: minimlir-opt %s --allow-fastmath | filecheck %s

// Only functions get a flag outside sums. The author's flags stay.
// CHECK-LABEL: func @straight
// CHECK-NEXT:  arith.mulf %arg0, %arg0 : f32
// CHECK-NEXT:  arith.addf %0, %arg0 : f32
// CHECK-NEXT:  arith.divf %1, %arg0 fastmath<arcp> : f32
// CHECK-NEXT:  math.rsqrt %2 : f32
// CHECK-NEXT:  math.exp %3 fastmath<nnan,afn> : f32
func.func @straight(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.addf %0, %x : f32
  %2 = arith.divf %1, %x fastmath<arcp> : f32
  %3 = math.rsqrt %2 : f32
  %4 = math.exp %3 fastmath<nnan> : f32
  return %4 : f32
}

// CHECK-LABEL: func @carried
// CHECK:       arith.mulf {{.*}} fastmath<contract>
// CHECK-NEXT:  arith.mulf %arg0, %arg1 : f32
// CHECK-NEXT:  arith.addf {{.*}} fastmath<reassoc,contract>
// CHECK:       arith.subf {{.*}} fastmath<reassoc,contract>
// CHECK-NOT:   fastmath
func.func @carried(%x: f32, %y: f32, %c: i1, %m: memref<9xf32>) -> (f32, f32) {
  %r:2 = affine.for %i = 0 to 9 iter_args(%sum = %x, %prefix = %x) -> (f32, f32) {
    %alone = arith.mulf %x, %x : f32
    %shared = arith.mulf %x, %y : f32
    %more = arith.addf %sum, %alone : f32
    %less = scf.if %c -> f32 {
      %d = arith.subf %more, %shared : f32
      scf.yield %d : f32
    } else {
      scf.yield %more : f32
    }
    %next = arith.addf %prefix, %shared : f32
    affine.store %next, %m[%i] : memref<9xf32>
    affine.yield %less, %next : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}

// The first nest sums over %k. The second overwrites what it adds to.
// CHECK-LABEL: func @in_memory
// CHECK:       arith.addf {{.*}} fastmath<reassoc,contract>
// CHECK-NOT:   fastmath
func.func @in_memory(%x: f32, %m: memref<9xf32>) {
  affine.for %k = 0 to 9 {
    affine.for %i = 0 to 9 {
      %old = affine.load %m[%i] : memref<9xf32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %m[%i] : memref<9xf32>
    }
  }
  affine.for %k = 0 to 9 {
    linalg.fill ins(%x : f32) outs(%m : memref<9xf32>)
    affine.for %i = 0 to 9 {
      %old = affine.load %m[%i] : memref<9xf32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %m[%i] : memref<9xf32>
    }
  }
  return
}

// CHECK-LABEL: func @whole
// CHECK:       linalg.reduce { arith.addf {fastmath = #arith.fastmath<reassoc,contract>} }
// CHECK:       vector.reduction <add>, %arg2 fastmath<reassoc,contract>
func.func @whole(%x: memref<9xf32>, %sum: memref<f32>, %v: vector<4xf32>) -> f32 {
  linalg.reduce { arith.addf } ins(%x : memref<9xf32>) outs(%sum : memref<f32>) dimensions = [0]
  %r = vector.reduction <add>, %v : vector<4xf32> into f32
  return %r : f32
}
