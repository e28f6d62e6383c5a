// RUN: not minimlir-opt %s --split-input-file --verify-diagnostics 2>&1 | filecheck %s
// RUN: not minimlir-opt %s --split-input-file --verify-diagnostics=only-expected 2>&1 | filecheck %s --check-prefix=ONLY

// CHECK: error: unexpected error: 'func.func' op has no body
// ONLY-NOT: unexpected
func.func @f()

// -----

// CHECK: error: expected warning "no body" was not produced
// ONLY: error: expected warning "no body" was not produced
// expected-warning @+1 {{no body}}
func.func @g()
