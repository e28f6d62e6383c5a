; Abandons a call when a check fails. See faults.py.

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare ptr @minimlir.record_fault(i64) cold

define void @minimlir.guard(ptr %entry, ptr %frame, ptr %landing) {
  %jumped = call i32 @_setjmp(ptr %landing)
  %first = icmp eq i32 %jumped, 0
  br i1 %first, label %run, label %done
run:
  call void %entry(ptr %frame)
  br label %done
done:
  ret void
}

define void @minimlir.check(i1 %holds, i64 %site) alwaysinline {
  br i1 %holds, label %done, label %fail
fail:
  %landing = call ptr @minimlir.record_fault(i64 %site)
  call void @_longjmp(ptr %landing, i32 1)
  unreachable
done:
  ret void
}
