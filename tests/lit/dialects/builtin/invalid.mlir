// RUN: minimlir-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// expected-error @below {{'plain' needs a dialect prefix}}
module attributes {plain} {}

// -----

// expected-error @below {{cannot have arguments}}
module {
^entry(%x: i32):
}

// -----

// expected-error @below {{needs at least one result}}
"builtin.unrealized_conversion_cast"() : () -> ()
