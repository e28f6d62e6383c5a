// RUN: minimlir-opt %s --verify-roundtrip --convert-linalg-to-loops | filecheck %s

!row = memref<8xvector<2xi32>>

// CHECK: arith.addi %{{.*}}, %{{.*}} : vector<2xi32>
func.func @lane_by_lane(%x: !row, %y: !row) {
  linalg.add ins(%x, %x : !row, !row) outs(%y : !row)
  return
}
