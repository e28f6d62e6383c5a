// RUN: minimlir-opt %s --verify-roundtrip
module attributes {transform.with_named_sequence} {
  transform.named_sequence @mark(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.annotate %f "marked" : !transform.any_op
    transform.yield
  }
}
