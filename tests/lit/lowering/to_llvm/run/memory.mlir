// RUN: minimlir-run %s -O0 | filecheck %s --match-full-lines
// RUN: minimlir-run %s | filecheck %s --match-full-lines

memref.global "private" @columns : memref<2x2xi32, strided<[1, 3], offset: 1>> = dense<[[1, 2], [3, 4]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %many = arith.constant 100000 : index
  %three = arith.constant 3.0 : f32
  %cell = memref.alloc() : memref<f32>
  memref.store %three, %cell[] : memref<f32>

  // CHECK: 3, 6, 18, 9
  %a = memref.atomic_rmw addf %three, %cell[] : (f32, memref<f32>) -> f32
  %b = memref.atomic_rmw mulf %three, %cell[] : (f32, memref<f32>) -> f32
  %c = memref.generic_atomic_rmw %cell[] : memref<f32> {
  ^bb0(%old: f32):
    %is_large = arith.cmpf ogt, %old, %three : f32
    %new = scf.if %is_large -> f32 {
      %square = arith.mulf %three, %three : f32
      scf.yield %square : f32
    } else {
      scf.yield %old : f32
    }
    memref.atomic_yield %new : f32
  }
  %d = memref.load %cell[] : memref<f32>
  vector.print %a : f32 punctuation <comma>
  vector.print %b : f32 punctuation <comma>
  vector.print %c : f32 punctuation <comma>
  vector.print %d : f32

  // Without the scope this would take 40 GB of stack.
  // CHECK-NEXT: 300000
  %total = scf.for %i = %c0 to %many step %c1 iter_args(%sum = %c0) -> index {
    %count = memref.alloca_scope -> (index) {
      %scratch = memref.alloca(%many) : memref<?xi32>
      %steps = scf.for %j = %c0 to %c3 step %c1 iter_args(%n = %sum) -> index {
        %value = arith.index_cast %n : index to i32
        memref.store %value, %scratch[%j] : memref<?xi32>
        %next = arith.addi %n, %c1 : index
        scf.yield %next : index
      }
      memref.alloca_scope.return %steps : index
    }
    scf.yield %count : index
  }
  vector.print %total : index

  // A buffer of vectors is as aligned as they are.
  // CHECK-NEXT: 0
  %c256 = arith.constant 256 : index
  %vectors = memref.alloc() : memref<3xvector<64xf32>>
  %address = memref.extract_aligned_pointer_as_index %vectors : memref<3xvector<64xf32>> -> index
  %excess = arith.remui %address, %c256 : index
  vector.print %excess : index

  // CHECK-NEXT: 3
  %spread = memref.alloc()[%many] : memref<4xf32, strided<[?], offset: 7>>
  memref.store %three, %spread[%c3] : memref<4xf32, strided<[?], offset: 7>>
  %e = memref.load %spread[%c3] : memref<4xf32, strided<[?], offset: 7>>
  vector.print %e : f32

  // CHECK-NEXT: 2
  %columns = memref.get_global @columns : memref<2x2xi32, strided<[1, 3], offset: 1>>
  %f = memref.load %columns[%c0, %c1] : memref<2x2xi32, strided<[1, 3], offset: 1>>
  vector.print %f : i32
  return
}
