// RUN: minimlir-opt %s --lower-affine --optimize-loops | filecheck %s

// Each function reverses one buffer into another, which is parallel only if they are apart.
!m = memref<16xf32>

func.func private @fresh() -> !m {
  %new = memref.alloc() : !m
  return %new : !m
}

func.func private @second(%a: !m, %b: !m) -> !m {
  return %b : !m
}

// CHECK-LABEL: @new_in_each_iteration(
// CHECK: scf.parallel
func.func @new_in_each_iteration(%x: !m, %n: index) -> !m {
  %r = affine.for %t = 0 to %n iter_args(%old = %x) -> !m {
    %new = func.call @fresh() : () -> !m
    affine.for %i = 0 to 16 {
      %v = affine.load %old[15 - %i] : !m
      affine.store %v, %new[%i] : !m
    }
    affine.yield %new : !m
  }
  return %r : !m
}

// CHECK-LABEL: @swapped(
// CHECK: scf.parallel
func.func @swapped(%x: !m, %n: index) {
  %y = memref.alloc() : !m
  %r:2 = affine.for %t = 0 to %n iter_args(%a = %x, %b = %y) -> (!m, !m) {
    affine.for %i = 0 to 16 {
      %v = affine.load %a[15 - %i] : !m
      affine.store %v, %b[%i] : !m
    }
    affine.yield %b, %a : !m, !m
  }
  return
}

// CHECK-LABEL: @merged_after_one_iteration(
// CHECK-NOT: scf.parallel
func.func @merged_after_one_iteration(%x: !m, %n: index) -> !m {
  %y = memref.alloc() : !m
  %r:2 = affine.for %t = 0 to %n iter_args(%a = %x, %b = %y) -> (!m, !m) {
    affine.for %i = 0 to 16 {
      %v = affine.load %a[15 - %i] : !m
      affine.store %v, %b[%i] : !m
    }
    affine.yield %b, %b : !m, !m
  }
  return %r#0 : !m
}

// CHECK-LABEL: @chosen_and_passed(
// CHECK: scf.parallel
func.func @chosen_and_passed(%x: !m, %y: !m, %z: !m {llvm.noalias}, %c: i1) {
  %from = scf.if %c -> !m {
    %passed = func.call @second(%z, %x) : (!m, !m) -> !m
    scf.yield %passed : !m
  } else {
    scf.yield %y : !m
  }
  affine.for %i = 0 to 16 {
    %v = affine.load %from[15 - %i] : !m
    affine.store %v, %z[%i] : !m
  }
  return
}

// CHECK-LABEL: @passed_back(
// CHECK-NOT: scf.parallel
func.func @passed_back(%x: !m, %z: !m {llvm.noalias}) {
  %from = func.call @second(%x, %z) : (!m, !m) -> !m
  affine.for %i = 0 to 16 {
    %v = affine.load %from[15 - %i] : !m
    affine.store %v, %z[%i] : !m
  }
  return
}
