; Abandons a call at a fault. See faults.py.

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare ptr @minimlir.record_fault(i64)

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

define void @minimlir.fail(i64 %site) cold noreturn {
  %landing = call ptr @minimlir.record_fault(i64 %site)
  call void @_longjmp(ptr %landing, i32 1)
  unreachable
}
