// RUN: minimlir-opt %s --one-shot-bufferize="allow-return-allocs-from-loops=false analysis-heuristic=bottom-up" --verify-diagnostics
// RUN: not minimlir-opt %s --one-shot-bufferize=analysis-heuristic=fuzzer 2>&1 | FileCheck %s --check-prefix=ORDER
// RUN: not minimlir-opt %s --one-shot-bufferize=check-parallel-regions=false 2>&1 | FileCheck %s --check-prefix=PARALLEL
// RUN: not minimlir-opt %s --one-shot-bufferize=unknown-type-conversion=infer-layout-map 2>&1 | FileCheck %s --check-prefix=LAYOUT

// ORDER: error: {{.*}}'analysis-heuristic' must be one of top-down, bottom-up, not 'fuzzer'
// PARALLEL: error: {{.*}}'check-parallel-regions' must be {{.*}}true, not 'false'
// LAYOUT: error: {{.*}}'unknown-type-conversion' must be {{.*}}, not 'infer-layout-map'

func.func @loops(%t: tensor<4xi8>, %x: i8, %n: index) -> tensor<4xi8> {
  %a = affine.for %i = 0 to %n iter_args(%same = %t) -> tensor<4xi8> {
    %y = tensor.insert %x into %same[%i] : tensor<4xi8>
    affine.yield %y : tensor<4xi8>
  }
  // expected-error @below {{yields %other in another buffer than it came in}}
  %b = affine.for %i = 0 to %n iter_args(%other = %a) -> tensor<4xi8> {
    %y = tensor.splat %x : tensor<4xi8>
    affine.yield %y : tensor<4xi8>
  }
  return %b : tensor<4xi8>
}
