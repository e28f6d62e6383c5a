// RUN: minimlir-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @forms
func.func @forms(%x: f32, %v: vector<2x2xi8>) {
  // CHECK-NEXT: vector.print %arg0 : f32{{$}}
  vector.print %x : f32 punctuation <newline>
  // CHECK-NEXT: vector.print %arg1 : vector<2x2xi8> punctuation <comma>
  vector.print %v : vector<2x2xi8> punctuation <comma>
  // CHECK-NEXT: vector.print punctuation <open>
  "vector.print"() <{punctuation = #vector.punctuation<open>}> : () -> ()
  // CHECK-NEXT: vector.print str "a\0A"
  vector.print str "a\n"
  return
}

// -----

// expected-error @+1 {{prints a string, so it takes neither a value nor punctuation}}
vector.print str "a" punctuation <comma>
