; A signal handler that says what has happened. See posix.py.

@minimlir.advice = external constant i8

declare i32 @fflush(ptr)
declare ptr @strsignal(i32)
declare i32 @dprintf(i32, ptr, ...)
declare void @_exit(i32) noreturn

define void @minimlir.on_crash(i32 %signal) {
  call i32 @fflush(ptr null)
  %name = call ptr @strsignal(i32 %signal)
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @minimlir.advice, ptr %name)
  %status = add i32 %signal, 128
  call void @_exit(i32 %status)
  unreachable
}
