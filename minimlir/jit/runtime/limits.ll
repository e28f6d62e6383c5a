; Tells checked code about the thread that it runs on. See limits.py.

; The lowest address that the stack may reach, and whether Python handles signals on this thread.
%Limits = type { i64, i64 }
@key = internal global i64 0
; Those of a thread that Python has made no checked call on, such as one of the pool's.
@none = internal constant %Limits zeroinitializer

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)

define void @minimlir.open_limits() {
  call i32 @pthread_key_create(ptr @key, ptr null)
  ret void
}

; Gives the limits that the thread had.
define ptr @minimlir.swap_limits(ptr %limits) {
  %key = load i64, ptr @key
  %old = call ptr @pthread_getspecific(i64 %key)
  call i32 @pthread_setspecific(i64 %key, ptr %limits)
  ret ptr %old
}

define internal %Limits @current() {
  %key = load i64, ptr @key
  %own = call ptr @pthread_getspecific(i64 %key)
  %has_own = icmp ne ptr %own, null
  %address = select i1 %has_own, ptr %own, ptr @none
  %limits = load %Limits, ptr %address
  ret %Limits %limits
}

; How many bytes of stack are left.
define i64 @minimlir.check.room() {
  %local = alloca i8
  %here = ptrtoint ptr %local to i64
  %limits = call %Limits @current()
  %floor = extractvalue %Limits %limits, 0
  %room = sub i64 %here, %floor
  ret i64 %room
}

define i64 @minimlir.check.handles_signals() {
  %limits = call %Limits @current()
  %answer = extractvalue %Limits %limits, 1
  ret i64 %answer
}
