// RUN: minimlir-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// expected-error @below {{must be declared private}}
func.func @f()

// -----

// expected-error @below {{body cannot be empty}}
func.func private @f() {}

// -----

// expected-error @below {{'sym_name' is set by the function's header}}
func.func private @f() attributes {sym_name = "g"}

// -----

// expected-error @below {{name every argument or none}}
func.func private @f(i32, %x: i32)

// -----

// expected-error @below {{'plain' needs a dialect prefix}}
func.func private @f(i32 {plain})

// -----

func.func @f() -> i32 {
  // expected-error @below {{must have the types (i32), not ()}}
  return
}

// -----

func.func @f() {
  // expected-error @below {{refers to @g, which is not a function}}
  call @g() : () -> ()
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{arguments must have the types (i32), not ()}}
  call @f() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{cannot be inside 'func.func'}}
  func.func private @g()
  return
}
