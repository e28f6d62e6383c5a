// RUN: minimlir-opt %s --transform-preload-library=transform-library-paths=%S/Inputs \
// RUN:   --transform-interpreter=entry-point=mine | filecheck %s
// RUN: minimlir-opt %s --transform-preload-library=transform-library-paths=%S/Inputs/mark.mlir \
// RUN:   --transform-interpreter='entry-point=mark debug-payload-root-tag=here' | filecheck %s
// RUN: not minimlir-opt %s --transform-interpreter=entry-point=mine 2>&1 \
// RUN:   | filecheck %s --check-prefix=MISSING

// CHECK: func.func @f() attributes {marked
// MISSING: error: no named sequence @mark is defined
module attributes {transform.with_named_sequence} {
  func.func @f() attributes {transform.target_tag = "here"} {
    return
  }
  transform.named_sequence private @mark(!transform.any_op)
  transform.named_sequence @mine(%root: !transform.any_op) {
    transform.include @mark failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.yield
  }
}
