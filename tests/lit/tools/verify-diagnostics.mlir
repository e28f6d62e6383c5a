// RUN: minimlir-opt %s -split-input-file -verify-diagnostics

func.func @same_line() // expected-error {{no body}}

// -----

// expected-error @+2 {{no body}}

func.func @ahead()

// -----

func.func @behind()
// expected-error@-1 {{no body}}

// -----

// expected-note@below {{first defined}}
func.func private @f()
func.func private @f()
// expected-error@above {{redefinition}}
// expected-error-re@above {{of {{[a-z]+}} @f}}

// -----

// expected-error@unknown {{no body}}
func.func @nowhere() loc(unknown)
