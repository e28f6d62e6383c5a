; The process's pool of threads. See threads.py, and lowering/loops/threads/interface.py.
;
; The pool has one job at a time. Its caller offers some seats and starts on the chunks itself.
; When none is left it takes back the empty seats, so it never waits for a thread to wake up.
; Each thread has a share of consecutive chunks, so that it finds in its own cache what it wrote in
; the last job and what it has prefetched in this one. After its share it steals from the others.

; Room for any platform's mutex, condition or floating-point environment.
%Opaque = type [16 x i64]
; A semaphore: the number, how many of them sleep, a mutex and a condition.
%Signal = type { i64, i64, %Opaque, %Opaque }

@stack_size = internal global i64 0
@workers = internal global i64 0
@busy = internal global i64 0, align 128
@seats = internal global %Signal zeroinitializer, align 128
@joined = internal global %Signal zeroinitializer, align 128

; The job. Only a thread with a seat reads it.
@task = internal global ptr null, align 128
@context = internal global ptr null
@count = internal global i64 0
@chunks = internal global i64 0
@environment = internal global %Opaque zeroinitializer, align 16
@team = internal global i64 0
@call = internal global ptr null
@taken = internal global [$MAX_CHUNKS x %Opaque] zeroinitializer, align 128 ; Of each share.
@fault = internal global i64 0, align 128 ; The chunk above the site, or all ones.
@values = internal global [$MAX_CHUNKS x [3 x i64]] zeroinitializer ; Those of each chunk's fault.

declare i32 @fegetenv(ptr)
declare i32 @fesetenv(ptr)
declare i64 @minimlir.guard(ptr, ptr, ptr, ptr)
declare void @minimlir.fail(i64, i64, i64, i64) noreturn
declare ptr @minimlir.current_call()
declare void @minimlir.handle_signals()
declare void @minimlir.unwind_if_cancelled()

define void @minimlir.open_pool(i64 %stack_size) {
  store i64 %stack_size, ptr @stack_size
  call void @minimlir.reset_pool()
  ret void
}

; The child of a fork has no workers, and its locks may be held by threads that it lacks.
define void @minimlir.reset_pool() {
  store i64 0, ptr @workers
  store i64 0, ptr @busy
  call void @reset(ptr @seats)
  call void @reset(ptr @joined)
  ret void
}

define internal void @reset(ptr %signal) {
  %mutex = getelementptr %Signal, ptr %signal, i32 0, i32 2
  %condition = getelementptr %Signal, ptr %signal, i32 0, i32 3
  store [2 x i64] zeroinitializer, ptr %signal
  call void @system.reset(ptr %mutex, ptr %condition)
  ret void
}

; Returns once the number has been seen above 0. It spins for some tens of microseconds first,
; since one loop often follows another. It does not yield: on a busy CPU that costs a time slice.
define internal void @wait_for(ptr %signal) noinline {
start:
  %sleepers = getelementptr %Signal, ptr %signal, i32 0, i32 1
  %mutex = getelementptr %Signal, ptr %signal, i32 0, i32 2
  %condition = getelementptr %Signal, ptr %signal, i32 0, i32 3
  br label %look
look:
  %spins = phi i64 [ 150000, %start ], [ %spins_left, %spin ]
  %number = load atomic i64, ptr %signal acquire, align 8
  %is_up = icmp sgt i64 %number, 0
  br i1 %is_up, label %done, label %spin
spin:
  %spins_left = sub i64 %spins, 1
  %is_spent = icmp eq i64 %spins_left, 0
  br i1 %is_spent, label %block, label %look
block:
  call void @system.lock(ptr %mutex)
  atomicrmw add ptr %sleepers, i64 1 seq_cst
  br label %look_again
look_again:
  %number_now = load atomic i64, ptr %signal seq_cst, align 8
  %is_up_now = icmp sgt i64 %number_now, 0
  br i1 %is_up_now, label %unblock, label %choose
choose:
  %is_caller = icmp eq ptr %signal, @joined
  br i1 %is_caller, label %timed_wait, label %sleep
timed_wait:
  call void @timed_wait(ptr %condition, ptr %mutex)
  br label %look_again
sleep:
  call void @system.wait(ptr %condition, ptr %mutex)
  br label %look_again
unblock:
  atomicrmw sub ptr %sleepers, i64 1 seq_cst
  call void @system.unlock(ptr %mutex)
  br label %done
done:
  ret void
}

; A job's caller sleeps for a twentieth of a second at most, since a signal may have to end the job.
define internal void @timed_wait(ptr %condition, ptr %mutex) {
  call void @system.wait_at_most(ptr %condition, ptr %mutex, i64 50)
  call void @system.unlock(ptr %mutex)
  call void @minimlir.handle_signals()
  call void @system.lock(ptr %mutex)
  ret void
}

; Adds to the number, and wakes as many sleepers.
define internal void @post(ptr %signal, i64 %amount) noinline {
start:
  %sleepers = getelementptr %Signal, ptr %signal, i32 0, i32 1
  %mutex = getelementptr %Signal, ptr %signal, i32 0, i32 2
  %condition = getelementptr %Signal, ptr %signal, i32 0, i32 3
  atomicrmw add ptr %signal, i64 %amount seq_cst
  %asleep = load atomic i64, ptr %sleepers seq_cst, align 8
  %wanted = call i64 @llvm.umin.i64(i64 %asleep, i64 %amount)
  %is_quiet = icmp eq i64 %wanted, 0
  br i1 %is_quiet, label %done, label %synchronize
synchronize: ; A thread that is about to block holds the mutex until it sleeps.
  call void @system.lock(ptr %mutex)
  call void @system.unlock(ptr %mutex)
  br label %wake
wake:
  %woken = phi i64 [ 0, %synchronize ], [ %woken_now, %wake ]
  call void @system.wake_one(ptr %condition)
  %woken_now = add i64 %woken, 1
  %is_all = icmp eq i64 %woken_now, %wanted
  br i1 %is_all, label %done, label %wake
done:
  ret void
}

; The first `count % chunks` chunks have one iteration more than the others.
define internal void @run_chunk(ptr %task, ptr %context, i64 %count, i64 %chunks, i64 %chunk) {
  %size = udiv i64 %count, %chunks
  %longer = urem i64 %count, %chunks
  %even = mul i64 %chunk, %size
  %extra = call i64 @llvm.umin.i64(i64 %chunk, i64 %longer)
  %begin = add i64 %even, %extra
  %is_longer = icmp ult i64 %chunk, %longer
  %one_more = zext i1 %is_longer to i64
  %length = add i64 %size, %one_more
  %end = add i64 %begin, %length
  call void %task(ptr %context, i64 %begin, i64 %end, i64 %chunk)
  ret void
}

; `current` holds the thread's own share at first, and then the chunk that is running.
define internal void @run_chunks(ptr %current) {
start:
  %task = load ptr, ptr @task
  %context = load ptr, ptr @context
  %count = load i64, ptr @count
  %chunks = load i64, ptr @chunks
  %team = load i64, ptr @team
  %own = load i64, ptr %current
  br label %choose
choose:
  %turn = phi i64 [ 0, %start ], [ %next_turn, %go_on ]
  %ahead = add i64 %own, %turn
  %share = urem i64 %ahead, %team
  %taken.at = getelementptr %Opaque, ptr @taken, i64 %share
  %low = mul i64 %share, %chunks
  %high = add i64 %low, %chunks
  %first = udiv i64 %low, %team
  %end = udiv i64 %high, %team
  br label %take
take:
  %taken = atomicrmw add ptr %taken.at, i64 1 monotonic
  %chunk = add i64 %first, %taken
  %fault = load atomic i64, ptr @fault monotonic, align 8
  %failed = lshr i64 %fault, 32
  %limit = call i64 @llvm.umin.i64(i64 %end, i64 %failed)
  %exists = icmp ult i64 %chunk, %limit
  br i1 %exists, label %run, label %go_on
run:
  store i64 %chunk, ptr %current
  call void @run_chunk(ptr %task, ptr %context, i64 %count, i64 %chunks, i64 %chunk)
  br label %take
go_on:
  %next_turn = add i64 %turn, 1
  %is_round = icmp eq i64 %next_turn, %team
  br i1 %is_round, label %done, label %choose
done:
  ret void
}

; One thread's part in the job. After a fault no later chunk starts, but all earlier ones do, since
; the caller goes through them in order. The earliest fault wins, as in a serial run.
define internal void @run_job(i64 %share) noinline {
  %current = alloca i64
  %values = alloca [3 x i64]
  store i64 %share, ptr %current
  %call = load ptr, ptr @call
  %site = call i64 @minimlir.guard(ptr @run_chunks, ptr %current, ptr %values, ptr %call)
  %is_fine = icmp slt i64 %site, 0
  br i1 %is_fine, label %done, label %failed
failed:
  %chunk = load i64, ptr %current
  %shown = load [3 x i64], ptr %values
  %shown.at = getelementptr [3 x i64], ptr @values, i64 %chunk
  store [3 x i64] %shown, ptr %shown.at
  %high = shl i64 %chunk, 32
  %fault = or i64 %high, %site
  atomicrmw umin ptr @fault, i64 %fault monotonic
  br label %done
done:
  fence seq_cst ; A release alone would not order non-temporal stores.
  ret void
}

define internal ptr @worker(ptr %number) {
  %share = ptrtoint ptr %number to i64
  br label %wait
wait:
  call void @wait_for(ptr @seats)
  %free = load atomic i64, ptr @seats monotonic, align 8
  %is_any = icmp sgt i64 %free, 0
  br i1 %is_any, label %claim, label %wait
claim:
  %fewer = sub i64 %free, 1
  %outcome = cmpxchg ptr @seats, i64 %free, i64 %fewer acquire monotonic
  %is_seated = extractvalue { i64, i1 } %outcome, 1
  br i1 %is_seated, label %work, label %wait
work:
  call i32 @fesetenv(ptr @environment)
  call void @run_job(i64 %share)
  call void @post(ptr @joined, i64 1)
  br label %wait
}

; Starts workers until there are enough. If the system refuses one, the job makes do with fewer.
define internal void @spawn_workers(i64 %wanted) {
  br label %count
count:
  %workers = load i64, ptr @workers
  %is_enough = icmp uge i64 %workers, %wanted
  br i1 %is_enough, label %done, label %start
start:
  %more = add i64 %workers, 1
  %number = inttoptr i64 %more to ptr
  %stack_size = load i64, ptr @stack_size
  %has_started = call i1 @system.start_thread(ptr @worker, ptr %number, i64 %stack_size)
  br i1 %has_started, label %started, label %done
started:
  store i64 %more, ptr @workers
  br label %count
done:
  ret void
}

; The chunks depend on the loop alone, not on the threads, and so do a reduction's partial results.
define i64 @minimlir.parallel_for(ptr %task, ptr %context, i64 %count, double %work, i64 %threads) {
start:
  %ops = call i64 @llvm.fptoui.sat.i64.f64(double %work)
  %repaid = udiv i64 %ops, 32768 ; The least work that is worth a chunk.
  %some = call i64 @llvm.umax.i64(i64 %repaid, i64 2)
  %limit = call i64 @llvm.umin.i64(i64 %some, i64 $MAX_CHUNKS)
  %chunks = call i64 @llvm.umin.i64(i64 %limit, i64 %count)
  %team = call i64 @llvm.umin.i64(i64 %chunks, i64 %threads)
  %is_team = icmp ugt i64 %team, 1
  br i1 %is_team, label %ask, label %alone
ask: ; The pool is taken if this is a nested loop, or if another thread was first.
  %was_busy = atomicrmw xchg ptr @busy, i64 1 acquire
  %is_ours = icmp eq i64 %was_busy, 0
  br i1 %is_ours, label %share, label %alone
alone:
  %chunk = phi i64 [ 0, %start ], [ 0, %ask ], [ %following, %run ]
  %exists = icmp ult i64 %chunk, %chunks
  br i1 %exists, label %run, label %done
run:
  call void @run_chunk(ptr %task, ptr %context, i64 %count, i64 %chunks, i64 %chunk)
  %following = add i64 %chunk, 1
  br label %alone
share:
  store ptr %task, ptr @task
  store ptr %context, ptr @context
  store i64 %count, ptr @count
  store i64 %chunks, ptr @chunks
  %call = call ptr @minimlir.current_call()
  store ptr %call, ptr @call
  store i64 %team, ptr @team
  %bytes = mul i64 %team, 128
  call void @llvm.memset.p0.i64(ptr @taken, i8 0, i64 %bytes, i1 false)
  store i64 -1, ptr @fault
  store atomic i64 1, ptr @joined monotonic, align 8
  call i32 @fegetenv(ptr @environment)
  %offered = sub i64 %team, 1
  call void @spawn_workers(i64 %offered)
  call void @post(ptr @seats, i64 %offered)
  call void @run_job(i64 0)
  %empty = atomicrmw xchg ptr @seats, i64 0 seq_cst
  %taken = sub i64 %offered, %empty
  atomicrmw sub ptr @joined, i64 %taken seq_cst ; It is 1 again once each has left its seat.
  call void @wait_for(ptr @joined)
  %fault = load i64, ptr @fault
  %high = lshr i64 %fault, 32
  %first = urem i64 %high, $MAX_CHUNKS
  %values.at = getelementptr [3 x i64], ptr @values, i64 %first
  %values = load [3 x i64], ptr %values.at
  store atomic i64 0, ptr @busy release, align 8
  call void @minimlir.unwind_if_cancelled()
  %is_fine = icmp eq i64 %fault, -1
  br i1 %is_fine, label %done, label %failed
failed:
  %site = and i64 %fault, u0xFFFFFFFF
  %x = extractvalue [3 x i64] %values, 0
  %y = extractvalue [3 x i64] %values, 1
  %z = extractvalue [3 x i64] %values, 2
  call void @minimlir.fail(i64 %site, i64 %x, i64 %y, i64 %z)
  unreachable
done:
  ret i64 %chunks
}
