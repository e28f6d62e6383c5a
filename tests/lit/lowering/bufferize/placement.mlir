// RUN: minimlir-opt %s --buffer-loop-hoisting | filecheck %s --check-prefix=LOOP
// RUN: minimlir-opt %s --promote-buffers-to-stack=max-alloc-size-in-bytes=16 | filecheck %s --check-prefix=STACK
// RUN: minimlir-opt %s --buffer-results-to-out-params='hoist-dynamic-allocs add-result-attr' | filecheck %s --check-prefix=OUT

// LOOP-LABEL: @temporaries
// LOOP: memref.alloc() : memref<4xf32>
// LOOP: scf.if
// LOOP-NEXT: memref.alloc(%arg0)
// LOOP-NEXT: scf.for
// LOOP: }
// LOOP-NEXT: memref.dealloc
// STACK-LABEL: @temporaries
// STACK: memref.alloca() : memref<4xf32>
// STACK: memref.alloc(%arg0)
// STACK-NEXT: memref.dealloc
// STACK-NEXT: }
func.func @temporaries(%n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %a = memref.alloc() : memref<4xf32>
    memref.dealloc %a : memref<4xf32>
    %b = memref.alloc(%n) : memref<?xf32>
    memref.dealloc %b : memref<?xf32>
  }
  return
}

// STACK-LABEL: @make
// STACK-NEXT: memref.alloc(
// OUT-LABEL: @make(%arg0: index, %arg1: memref<?xf32> {bufferize.result}) -> index
// OUT-NEXT: return %arg0
func.func private @make(%n: index) -> (memref<?xf32>, index) {
  %a = memref.alloc(%n) : memref<?xf32>
  return %a, %n : memref<?xf32>, index
}

// OUT-LABEL: @caller(%arg0: index) -> memref<?xf32>
// OUT-NEXT: %[[A:.*]] = memref.alloc(%arg0)
// OUT-NEXT: call @make(%arg0, %[[A]])
// OUT-NEXT: return %[[A]]
func.func @caller(%n: index) -> memref<?xf32> {
  %a, %m = call @make(%n) : (index) -> (memref<?xf32>, index)
  return %a : memref<?xf32>
}
