; LLVM calls these to round to 16 bits. libgcc may lack those for bf16, and Windows has none.

define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  ; To nearest, ties to even: add just under a half, or a half if the result would be odd.
  %odd = and i32 %high, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, 64
  %nan = fcmp uno float %x, %x
  %wide = select i1 %nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

define bfloat @__truncdfbf2(double %x) {
  %single = call float @round_to_odd(double %x)
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}

define half @__truncdfhf2(double %x) {
  %single = call float @round_to_odd(double %x)
  %result = fptrunc float %single to half
  ret half %result
}

; Towards the odd neighbour, so that rounding again is harmless.
define internal float @round_to_odd(double %x) {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %size = call double @llvm.fabs.f64(double %x)
  %back_size = call double @llvm.fabs.f64(double %back)
  %grew = fcmp ogt double %back_size, %size
  %inexact = fcmp one double %back, %x
  %bits = bitcast float %nearest to i32
  %step = zext i1 %grew to i32
  %truncated = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %truncated, %sticky
  %single = bitcast i32 %odd to float
  ret float %single
}
