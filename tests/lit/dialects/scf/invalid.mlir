// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @yield_type(%n: index, %x: f32) {
  // expected-error @+1 {{yielded values must have the types (f32), not (index)}}
  %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 { scf.yield %i : index }
  return
}

// -----

func.func @too_few_types(%n: index) {
  // expected-error @+1 {{2 initial values but 1 type}}
  %r = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %n) -> index {}
  return
}

// -----

func.func @no_else(%c: i1) {
  // expected-error @+1 {{needs an else region}}
  %r = scf.if %c -> i1 { scf.yield %c : i1 }
  return
}

// -----

func.func @no_condition() {
  // expected-error @+1 {{region 'before' must end with 'scf.condition'}}
  scf.while : () -> () {
    // expected-note @+1 {{it ends with this 'scf.yield'}}
    scf.yield
  } do { scf.yield }
  return
}

// -----

func.func @repeated_case(%n: index) {
  // expected-error @+1 {{has the case 3 more than once}}
  scf.index_switch %n case 3 { scf.yield } case 3 { scf.yield } default { scf.yield }
  return
}

// -----

func.func @zero_step(%n: index) {
  %zero = arith.constant 0 : index
  // expected-error @+1 {{needs a positive step, but has 0}}
  scf.parallel (%i) = (%n) to (%n) step (%zero) {}
  return
}

// -----

func.func @no_reduction(%n: index) {
  // expected-error @+1 {{has 1 result but 0 reductions}}
  %r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%n) -> index {}
  return
}

// -----

func.func @too_few_bounds() {
  // expected-error @+1 {{has 1 loop, but 2 in its 'lower'}}
  scf.forall (%i, %j) in (4) {}
  return
}
