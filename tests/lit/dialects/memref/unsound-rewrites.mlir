// RUN: minimlir-opt %s --canonicalize | filecheck %s

// With no elements, the count does not settle the unknown size.
// CHECK-LABEL: @regrouped_when_empty(
// CHECK: memref.expand_shape
func.func @regrouped_when_empty(%m: memref<0x?xf32>, %n: index) -> memref<0x?xf32> {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<0x?xf32> into memref<?xf32>
  %r = memref.expand_shape %flat [[0, 1]] output_shape [0, %n] : memref<?xf32> into memref<0x?xf32>
  return %r : memref<0x?xf32>
}

// The branch may be all that keeps the index inside the shape.
// CHECK-LABEL: @guarded_dim(
// CHECK-NOT: memref.load
// CHECK: memref.dim
func.func @guarded_dim(%m: memref<?xf32>, %shape: memref<?xindex>, %i: index, %c: i1) -> index {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<?xindex>) -> memref<*xf32>
  %size = scf.if %c -> index {
    %dim = memref.dim %r, %i : memref<*xf32>
    scf.yield %dim : index
  } else {
    scf.yield %i : index
  }
  return %size : index
}

func.func private @use(memref<?xf32>, memref<4xf32>)

// CHECK-LABEL: @guarded_alloca(
// CHECK-NEXT: memref.alloca() : memref<4xf32>
// CHECK-NEXT: scf.if
// CHECK: memref.alloca(%arg0)
func.func @guarded_alloca(%n: index, %is_small: i1) {
  scf.if %is_small {
    memref.alloca_scope {
      %any = memref.alloca(%n) : memref<?xf32>
      %fixed = memref.alloca() : memref<4xf32>
      func.call @use(%any, %fixed) : (memref<?xf32>, memref<4xf32>) -> ()
    }
  }
  return
}
