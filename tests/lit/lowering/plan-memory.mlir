// RUN: minimlir-opt %s --plan-memory | filecheck %s

func.func private @use(memref<100xf32>)

// The third takes the place of the first. A result, and a size that is not known, stay apart.
// CHECK-LABEL: func @lifetimes
// CHECK:       %[[ARENA:.*]] = memref.alloc() {alignment = 64 : i64} : memref<896xi8>
// CHECK:       memref.view %[[ARENA]][%c0][]
// CHECK:       memref.view %[[ARENA]][%c448][]
// CHECK:       memref.alloc(%arg0)
// CHECK:       scf.for
// CHECK:         memref.view %[[ARENA]][%c0{{.*}}][]
// CHECK-NOT:     memref.dealloc
// CHECK:       }
// CHECK:       memref.dealloc %[[ARENA]]
// CHECK:       memref.alloc() : memref<100xf32>
func.func @lifetimes(%n: index) -> memref<100xf32> {
  %first = memref.alloc() : memref<100xf32>
  %second = memref.alloc() : memref<100xf32>
  %unknown = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %first : memref<100xf32>
  scf.for %i = %n to %n step %n {
    %third = memref.alloc() : memref<100xf32>
    func.call @use(%third) : (memref<100xf32>) -> ()
    memref.dealloc %third : memref<100xf32>
  }
  memref.dealloc %second : memref<100xf32>
  memref.dealloc %unknown : memref<?xf32>
  %result = memref.alloc() : memref<100xf32>
  return %result : memref<100xf32>
}

// Iterations that run at once each need their own.
// CHECK-LABEL: func @parallel
// CHECK-NOT:   memref.view
func.func @parallel(%n: index) {
  scf.forall (%i) in (%n) {
    %own = memref.alloc() : memref<100xf32>
    func.call @use(%own) : (memref<100xf32>) -> ()
    memref.dealloc %own : memref<100xf32>
  }
  return
}

// CHECK-LABEL: func @recursive
// CHECK-NOT:   memref.view
func.func @recursive() {
  %before = memref.alloc() : memref<100xf32>
  memref.dealloc %before : memref<100xf32>
  call @recursive() : () -> ()
  %after = memref.alloc() : memref<100xf32>
  memref.dealloc %after : memref<100xf32>
  return
}
