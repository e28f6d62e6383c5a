; What the pool of threads.ll needs in an object file, where there is no Python. For Linux.

@once = internal global i32 0
@cpus = internal global i64 1
@variable = internal constant [17 x i8] c"MINIMLIR_THREADS\00"
@minimlir.thread_count = constant i64 $MAX_CHUNKS

declare i32 @pthread_once(ptr, ptr)
declare i32 @pthread_atfork(ptr, ptr, ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @getrlimit(i32, ptr)
declare ptr @getenv(ptr)
declare i64 @atol(ptr)
declare extern_weak i32 @dladdr(ptr, ptr)
declare extern_weak ptr @dlopen(ptr, i32)
declare void @minimlir.open_pool(i64)
declare void @minimlir.reset_pool()
declare i64 @minimlir.run_in_pool(ptr, ptr, i64, double, i64)

; It is weak, so the objects of one program share one pool.
define weak i64 @minimlir.parallel_for(ptr %task, ptr %context, i64 %count, double %work, i64 %_) {
  call i32 @pthread_once(ptr @once, ptr @open)
  %cpus = load i64, ptr @cpus
  %chunks = call i64 @minimlir.run_in_pool(ptr %task, ptr %context, i64 %count, double %work, i64 %cpus)
  ret i64 %chunks
}

define internal void @open() {
  %limits = alloca [2 x i64]
  store i64 -1, ptr %limits
  call i32 @getrlimit(i32 3, ptr %limits) ; RLIMIT_STACK
  %limit = load i64, ptr %limits
  %stack_size = call i64 @llvm.umin.i64(i64 %limit, i64 $UNLIMITED_STACK)
  call void @minimlir.open_pool(i64 %stack_size)
  call i32 @pthread_atfork(ptr null, ptr null, ptr @minimlir.reset_pool)
  %cpus = call i64 @count_threads()
  store i64 %cpus, ptr @cpus
  call void @stay_loaded()
  ret void
}

; What the environment asks for, if that is a positive number. Otherwise one for each usable CPU.
define internal i64 @count_threads() {
  %mask = alloca [64 x i64]
  %text = call ptr @getenv(ptr @variable)
  %is_set = icmp ne ptr %text, null
  br i1 %is_set, label %parse, label %ask
parse:
  %wanted = call i64 @atol(ptr %text)
  %is_valid = icmp sgt i64 %wanted, 0
  br i1 %is_valid, label %given, label %ask
given:
  ret i64 %wanted
ask:
  store [64 x i64] zeroinitializer, ptr %mask
  call i32 @sched_getaffinity(i32 0, i64 512, ptr %mask)
  %words = load <64 x i64>, ptr %mask, align 8
  %counts = call <64 x i64> @llvm.ctpop(<64 x i64> %words)
  %usable = call i64 @llvm.vector.reduce.add(<64 x i64> %counts)
  ret i64 %usable
}

; The workers never end, so `dlclose` must not take their code away.
define internal void @stay_loaded() {
  %info = alloca [4 x ptr]
  %has_loader = icmp ne ptr @dladdr, null
  br i1 %has_loader, label %find, label %done
find:
  %found = call i32 @dladdr(ptr @once, ptr %info)
  %is_found = icmp ne i32 %found, 0
  br i1 %is_found, label %hold, label %done
hold:
  %path = load ptr, ptr %info
  call ptr @dlopen(ptr %path, i32 u0x1005) ; RTLD_NODELETE | RTLD_NOLOAD | RTLD_LAZY
  br label %done
done:
  ret void
}

; In place of libm's, which a program need not link. Only the control bits go to a worker.
define i32 @minimlir.fegetenv(ptr %environment) {
  $SAVE_CONTROL
  ret i32 0
}

define i32 @minimlir.fesetenv(ptr %environment) {
  $LOAD_CONTROL
  ret i32 0
}

; A failure aborts the program, so there is none to catch, and no call to cancel.
define i64 @minimlir.guard(ptr %body, ptr %argument, ptr %values, ptr %call) {
  call void %body(ptr %argument)
  ret i64 -1
}
define void @minimlir.fail(i64, i64, i64, i64) { unreachable }
define ptr @minimlir.current_call() { ret ptr null }
define void @minimlir.handle_signals() { ret void }
define void @minimlir.unwind_if_cancelled() { ret void }
