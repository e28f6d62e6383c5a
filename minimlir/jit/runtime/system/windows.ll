; What the runtime needs of a system, on Windows. posix.ll says what each function does.

declare i32 @TlsAlloc()
declare ptr @TlsGetValue(i32)
declare i32 @TlsSetValue(i32, ptr)
declare i32 @GetCurrentThreadId()
declare void @GetSystemTimePreciseAsFileTime(ptr)
declare ptr @CreateThread(ptr, i64, ptr, ptr, i32, ptr)
declare void @AcquireSRWLockExclusive(ptr)
declare void @ReleaseSRWLockExclusive(ptr)
declare void @WakeConditionVariable(ptr)
declare i32 @SleepConditionVariableSRW(ptr, ptr, i32, i32)
declare i64 @_msize(ptr)

define internal void @system.new_key(ptr %key.at) {
  %key = call i32 @TlsAlloc()
  store i32 %key, ptr %key.at
  ret void
}

define internal ptr @system.get(i64 %key) alwaysinline {
  %index = trunc i64 %key to i32
  %value = call ptr @TlsGetValue(i32 %index)
  ret ptr %value
}

define internal void @system.set(i64 %key, ptr %value) alwaysinline {
  %index = trunc i64 %key to i32
  call i32 @TlsSetValue(i32 %index, ptr %value)
  ret void
}

define internal i64 @system.this_thread() alwaysinline {
  %id = call i32 @GetCurrentThreadId()
  %self = zext i32 %id to i64
  ret i64 %self
}

define internal i64 @system.microseconds() {
  %time = alloca i64
  call void @GetSystemTimePreciseAsFileTime(ptr %time)
  %tenths = load i64, ptr %time
  %now = udiv i64 %tenths, 10
  ret i64 %now
}

; C's `longjmp` unwinds by tables, which the JIT's code lacks. So this notes where the stack and the
; code go on, and its clobbers make LLVM save every register that a callee must keep.
define internal void @system.try(ptr %buffer, ptr %entry, ptr %frame) noinline {
  call void asm sideeffect alignstack "
      push %rbp
      mov %rsp, (%r8)
      lea 1f(%rip), %rax
      mov %rax, 8(%r8)
      sub $$40, %rsp
      call *%rdx
      add $$40, %rsp
   1: pop %rbp",
    "{r8},{rdx},{rcx},~{rax},~{rbx},~{rsi},~{rdi},~{r12},~{r13},~{r14},~{r15},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{memory},~{flags}"
    (ptr %buffer, ptr %entry, ptr %frame)
  ret void
}

define internal void @system.throw(ptr %buffer) noreturn {
  call void asm sideeffect "mov (%rcx), %rsp; jmp *8(%rcx)", "{rcx},~{memory}"(ptr %buffer)
  unreachable
}

define internal i64 @system.block_size(ptr %block) {
  %is_null = icmp eq ptr %block, null
  br i1 %is_null, label %none, label %ask
ask:
  %size = call i64 @_msize(ptr %block)
  ret i64 %size
none:
  ret i64 0
}

define internal i1 @system.start_thread(ptr %function, ptr %argument, i64 %stack_size) {
  ; The flag is STACK_SIZE_PARAM_IS_A_RESERVATION.
  %thread = call ptr @CreateThread(ptr null, i64 %stack_size, ptr %function, ptr %argument, i32 65536, ptr null)
  %has_started = icmp ne ptr %thread, null
  ret i1 %has_started
}

define internal void @system.reset(ptr %mutex, ptr %condition) {
  store ptr null, ptr %mutex
  store ptr null, ptr %condition
  ret void
}

define internal void @system.lock(ptr %mutex) alwaysinline {
  call void @AcquireSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @system.unlock(ptr %mutex) alwaysinline {
  call void @ReleaseSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @system.wake_one(ptr %condition) alwaysinline {
  call void @WakeConditionVariable(ptr %condition)
  ret void
}

define internal void @system.wait(ptr %condition, ptr %mutex) alwaysinline {
  call i32 @SleepConditionVariableSRW(ptr %condition, ptr %mutex, i32 -1, i32 0)
  ret void
}

define internal void @system.wait_at_most(ptr %condition, ptr %mutex, i64 %milliseconds) {
  %span = trunc i64 %milliseconds to i32
  call i32 @SleepConditionVariableSRW(ptr %condition, ptr %mutex, i32 %span, i32 0)
  ret void
}
