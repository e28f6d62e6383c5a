; Abandons a call at a fault. See faults.py.

; A `jmp_buf`, with room for any platform's, and the site of the fault.
%Landing = type { [256 x i64], i64 }
; Under this key, each thread has the landing of the innermost guard that it is in.
@key = internal global i64 0

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare void @abort() noreturn

define void @minimlir.open_faults() {
  call i32 @pthread_key_create(ptr @key, ptr null)
  ret void
}

; Calls `entry(frame)`. Gives the site at which it failed, or -1.
define i64 @minimlir.guard(ptr %entry, ptr %frame) {
  %landing = alloca %Landing, align 16
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  store i64 -1, ptr %site.at
  %key = load i64, ptr @key
  %outer = call ptr @pthread_getspecific(i64 %key)
  call i32 @pthread_setspecific(i64 %key, ptr %landing)
  %jumped = call i32 @_setjmp(ptr %landing)
  %first = icmp eq i32 %jumped, 0
  br i1 %first, label %run, label %done
run:
  call void %entry(ptr %frame)
  br label %done
done:
  call i32 @pthread_setspecific(i64 %key, ptr %outer)
  %site = load volatile i64, ptr %site.at
  ret i64 %site
}

define void @minimlir.fail(i64 %site) cold noreturn {
  %key = load i64, ptr @key
  %landing = call ptr @pthread_getspecific(i64 %key)
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %jump, label %stop
jump:
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  store i64 %site, ptr %site.at
  call void @_longjmp(ptr %landing, i32 1)
  unreachable
stop: ; As on a thread that the program started itself.
  call void @abort()
  unreachable
}

; Marks the call as failed, for code that has Python's frames below it, and so cannot jump.
define void @minimlir.doom() {
  %key = load i64, ptr @key
  %landing = call ptr @pthread_getspecific(i64 %key)
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %mark, label %done
mark:
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  store i64 0, ptr %site.at
  br label %done
done:
  ret void
}

define void @minimlir.leave_if_doomed() {
  %key = load i64, ptr @key
  %landing = call ptr @pthread_getspecific(i64 %key)
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %look, label %done
look:
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  %site = load i64, ptr %site.at
  %is_doomed = icmp sge i64 %site, 0
  br i1 %is_doomed, label %jump, label %done
jump:
  call void @_longjmp(ptr %landing, i32 1)
  unreachable
done:
  ret void
}
