// RUN: minimlir-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

func.func @use_before_definition() {
  // expected-error @below {{operand #0 (%v) does not dominate}}
  "x.use"(%v) : (i32) -> ()
  // expected-note @below {{defined here}}
  %v = "x.make"() : () -> i32
  return
}

// -----

func.func @one_arm_of_a_diamond() {
  "x.branch"()[^arm, ^join] : () -> ()
^arm:
  // expected-note @below {{defined here}}
  %v = "x.make"() : () -> i32
  "x.branch"()[^join] : () -> ()
^join:
  // expected-error @below {{does not dominate}}
  "x.use"(%v) : (i32) -> ()
  return
}

// -----

func.func @own_result() {
  // expected-note @below {{defined here}}
  %v = "x.region"() ({
    // expected-error @below {{does not dominate}}
    "x.use"(%v) : (i32) -> ()
  }) : () -> i32
  return
}

// -----

%v = "x.make"() : () -> i32
// expected-note @below {{isolated from above}}
func.func @isolated() {
  // expected-error @below {{uses %v from outside}}
  "x.use"(%v) : (i32) -> ()
  return
}

// -----

func.func @after_terminator() {
  // expected-error @below {{must be the last operation}}
  return
  return
}

// -----

func.func @no_terminator() {
  // expected-error @below {{is not a terminator}}
  %v = ub.poison : i32
}

// -----

// expected-error @below {{has an empty block}}
func.func @empty_block() {
  return
^empty:
}

// -----

// expected-note @below {{first defined here}}
func.func private @twice()
// expected-error @below {{redefinition of symbol @twice}}
func.func private @twice()

// -----

// expected-error @below {{needs 1 result, but has 0}}
"ub.poison"() : () -> ()
