// RUN: minimlir-opt %s --math-expand-ops=ops=rsqrt,fpowi | FileCheck %s --check-prefix=EXPAND
// RUN: minimlir-opt %s --math-uplift-to-fma | FileCheck %s --check-prefix=FMA
// RUN: minimlir-opt %s --math-extend-to-supported-types=extra-types=f16 | FileCheck %s --check-prefix=EXTEND
// RUN: minimlir-opt %s --arith-emulate-unsupported-floats=source-types=bf16 | FileCheck %s --check-prefix=EMULATE

// RUN: not minimlir-opt %s --math-expand-ops=ops=sin 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: 'ops' must be one of acosh, asinh,
// RUN: not minimlir-opt %s --math-expand-ops 2>&1 | FileCheck %s --check-prefix=WIDE
// WIDE: error: 'math.tanh' op cannot be expanded for f128
// RUN: not minimlir-opt %s --math-extend-to-supported-types=target-type=f16 2>&1 | FileCheck %s --check-prefix=NARROW
// NARROW: error: 'math.rsqrt' op cannot be computed in f16, which does not hold bf16
// RUN: not minimlir-opt %s --arith-emulate-unsupported-floats=source-types=f32 2>&1 | FileCheck %s --check-prefix=SAME
// SAME: the target type f32 cannot be one of the source types

// EXPAND-LABEL: @functions
// EXPAND: math.sqrt %arg0 : vector<2x2xbf16>
// EXPAND: arith.divf
// EXPAND: %[[X:.*]] = arith.extf %arg0 : vector<2x2xbf16> to vector<2x2xf64>
// EXPAND-NEXT: arith.mulf %[[X]], %[[X]]
// EXPAND: math.tanh %arg1
// EXTEND-LABEL: @functions
// EXTEND: math.rsqrt %{{.*}} : vector<2x2xf32>
// EXTEND-NEXT: arith.truncf
// EXTEND: math.fpowi %{{.*}} : vector<2x2xf32>, vector<2x2xi32>
// EXTEND: math.fma %arg0, %arg0, %arg0
// EXTEND-NEXT: math.tanh %arg1 : f16
// EXTEND-NEXT: math.tanh %arg2 : f128
func.func @functions(%v: vector<2x2xbf16>, %half: f16, %quad: f128) {
  %two = arith.constant dense<2> : vector<2x2xi32>
  %0 = math.rsqrt %v : vector<2x2xbf16>
  %1 = math.fpowi %v, %two : vector<2x2xbf16>, vector<2x2xi32>
  %2 = math.fma %v, %v, %v : vector<2x2xbf16>
  %3 = math.tanh %half : f16
  %4 = math.tanh %quad : f128
  return
}

// FMA-LABEL: @sums
// FMA-NEXT: %[[F:.*]] = math.fma %arg0, %arg1, %arg1 fastmath<contract> : f32
// FMA-NEXT: arith.mulf %[[F]]
// FMA-NEXT: arith.addf
func.func @sums(%a: f32, %b: f32) -> f32 {
  %0 = arith.mulf %a, %b fastmath<fast> : f32
  %1 = arith.addf %b, %0 fastmath<contract> : f32
  %2 = arith.mulf %1, %b : f32
  %3 = arith.addf %2, %a fastmath<contract> : f32
  return %3 : f32
}

// EMULATE-LABEL: @masked
// EMULATE-NEXT: %[[V:.*]] = arith.extf %arg0 : vector<4xbf16> to vector<4xf32>
// EMULATE-NEXT: %[[S:.*]] = vector.mask %arg1 { vector.reduction <add>, %[[V]] : vector<4xf32> into f32 }
// EMULATE-NEXT: %[[R:.*]] = arith.truncf %[[S]] : f32 to bf16
// EMULATE-NEXT: %[[W:.*]] = arith.extf %[[R]] fastmath<contract>
// EMULATE-NEXT: arith.cmpf uno, %[[W]], %[[W]]
// EMULATE-NEXT: arith.select %{{.*}}, %[[R]], %arg2 : bf16
func.func @masked(%v: vector<4xbf16>, %m: vector<4xi1>, %x: bf16) -> bf16 {
  %0 = vector.mask %m { vector.reduction <add>, %v : vector<4xbf16> into bf16 } : vector<4xi1> -> bf16
  %1 = arith.cmpf uno, %0, %0 fastmath<contract> : bf16
  %2 = arith.select %1, %0, %x : bf16
  return %2 : bf16
}
