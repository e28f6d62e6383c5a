; What the runtime needs of a system, on Linux and macOS. It joins each module that calls it.

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)
declare i64 @pthread_self()
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_timedwait(ptr, ptr, ptr)
declare i32 @pthread_cond_signal(ptr)
declare i32 @clock_gettime(i32, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare i64 @malloc_usable_size(ptr)

; A key names a pointer of which each thread has its own. `%key.at` starts as zero.
define internal void @system.new_key(ptr %key.at) {
  call i32 @pthread_key_create(ptr %key.at, ptr null)
  ret void
}

define internal ptr @system.get(i64 %key) alwaysinline {
  %value = call ptr @pthread_getspecific(i64 %key)
  ret ptr %value
}

define internal void @system.set(i64 %key, ptr %value) alwaysinline {
  call i32 @pthread_setspecific(i64 %key, ptr %value)
  ret void
}

; As Python's `threading.get_ident` has it.
define internal i64 @system.this_thread() alwaysinline {
  %self = call i64 @pthread_self()
  ret i64 %self
}

define internal i64 @system.microseconds() {
  %time = alloca [2 x i64]
  %nanoseconds.at = getelementptr i64, ptr %time, i64 1
  call i32 @clock_gettime(i32 0, ptr %time)
  %seconds = load i64, ptr %time
  %nanoseconds = load i64, ptr %nanoseconds.at
  %whole = mul i64 %seconds, 1000000
  %part = udiv i64 %nanoseconds, 1000
  %now = add i64 %whole, %part
  ret i64 %now
}

; Calls `entry(frame)`, which may end early by `@system.throw`. The buffer has 256 words.
define internal void @system.try(ptr %buffer, ptr %entry, ptr %frame) noinline {
  %jumped = call i32 @_setjmp(ptr %buffer)
  %first = icmp eq i32 %jumped, 0
  br i1 %first, label %run, label %done
run:
  call void %entry(ptr %frame)
  br label %done
done:
  ret void
}

define internal void @system.throw(ptr %buffer) noreturn {
  call void @_longjmp(ptr %buffer, i32 1)
  unreachable
}

; The usable bytes of what `malloc` gave, or 0 for null.
define internal i64 @system.block_size(ptr %block) alwaysinline {
  %size = call i64 @malloc_usable_size(ptr %block)
  ret i64 %size
}

; Tells whether the thread has started.
define internal i1 @system.start_thread(ptr %function, ptr %argument, i64 %stack_size) {
  %thread = alloca ptr
  %attributes = alloca [16 x i64], align 16
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 %stack_size)
  %error = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr %function, ptr %argument)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %has_started = icmp eq i32 %error, 0
  ret i1 %has_started
}

; A mutex and a condition variable each have room for 16 words.
define internal void @system.reset(ptr %mutex, ptr %condition) {
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %condition, ptr null)
  ret void
}

define internal void @system.lock(ptr %mutex) alwaysinline {
  call i32 @pthread_mutex_lock(ptr %mutex)
  ret void
}

define internal void @system.unlock(ptr %mutex) alwaysinline {
  call i32 @pthread_mutex_unlock(ptr %mutex)
  ret void
}

define internal void @system.wake_one(ptr %condition) alwaysinline {
  call i32 @pthread_cond_signal(ptr %condition)
  ret void
}

define internal void @system.wait(ptr %condition, ptr %mutex) alwaysinline {
  call i32 @pthread_cond_wait(ptr %condition, ptr %mutex)
  ret void
}

define internal void @system.wait_at_most(ptr %condition, ptr %mutex, i64 %milliseconds) {
  %time = alloca [2 x i64]
  %nanoseconds.at = getelementptr i64, ptr %time, i64 1
  %now = call i64 @system.microseconds()
  %span = mul i64 %milliseconds, 1000
  %end = add i64 %now, %span
  %seconds = udiv i64 %end, 1000000
  %part = urem i64 %end, 1000000
  %nanoseconds = mul i64 %part, 1000
  store i64 %seconds, ptr %time
  store i64 %nanoseconds, ptr %nanoseconds.at
  call i32 @pthread_cond_timedwait(ptr %condition, ptr %mutex, ptr %time)
  ret void
}
