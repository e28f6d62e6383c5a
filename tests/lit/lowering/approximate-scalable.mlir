// RUN: minimlir-opt %s --approximate-math | filecheck %s

// CHECK-LABEL: @sine
// CHECK-NEXT: math.sin
// CHECK-NEXT: return
func.func @sine(%x: vector<2x[4]xf32>) -> vector<2x[4]xf32> {
  %y = math.sin %x : vector<2x[4]xf32>
  return %y : vector<2x[4]xf32>
}

// Its lanes would not fit in one row.
// CHECK-LABEL: @wide
// CHECK-NEXT: math.sin
// CHECK-NEXT: return
func.func @wide(%x: vector<256x256xf32>) -> vector<256x256xf32> {
  %y = math.sin %x : vector<256x256xf32>
  return %y : vector<256x256xf32>
}
