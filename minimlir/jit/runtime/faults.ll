; Abandons a call at a fault. See faults.py.

; What the threads of one call share. `Call` in faults.py has the same fields.
%Call = type {
  [3 x i64],      ; The values that a fault's message shows.
  ptr, i64,       ; For Python: its `Heap`'s record of the call, and stack that counts as taken.
  i64, i64,       ; Whether it is cancelled, and when signals were last handled.
  i64, ptr, i64, i64, i64  ; Its allocations: a lock, the list, its length and capacity, and bytes.
}
; One thread's part in a call.
%Landing = type {
  [256 x i64],    ; The buffer of `@system.try`.
  i64, ptr, ptr,  ; The site of the fault, where its values go, and the call.
  i64, i64, i64,  ; Polls until the clock is read, polls between readings, and the last reading.
  i64             ; The lowest address that the stack may reach, or 0 until that is needed.
}
; Under this key, each thread has the landing of the innermost guard that it is in.
@key = internal global i64 0

declare void @abort() noreturn

define void @minimlir.open_faults() {
  call void @system.new_key(ptr @key)
  call void @system.new_key(ptr @floor_key)
  ret void
}

; It is null on a thread that the program started itself.
define internal ptr @landing() alwaysinline {
  %key = load i64, ptr @key
  %landing = call ptr @system.get(i64 %key)
  ret ptr %landing
}

define ptr @minimlir.current_call() {
  %landing = call ptr @landing()
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %guarded, label %none
guarded:
  %call.at = getelementptr %Landing, ptr %landing, i32 0, i32 3
  %call = load ptr, ptr %call.at
  ret ptr %call
none:
  ret ptr null
}

; Calls `entry(frame)`. Gives the site at which it failed, or -1.
define i64 @minimlir.call(ptr %entry, ptr %frame, ptr %call) {
  %site = call i64 @minimlir.guard(ptr %entry, ptr %frame, ptr %call, ptr %call)
  %has_failed = icmp sge i64 %site, 0
  call void @end_allocations(ptr %call, i1 %has_failed)
  ret i64 %site
}

; The same for one thread's part in a call.
define i64 @minimlir.guard(ptr %entry, ptr %frame, ptr %values, ptr %call) {
  %landing = alloca %Landing, align 16
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  %values.at = getelementptr %Landing, ptr %landing, i32 0, i32 2
  %call.at = getelementptr %Landing, ptr %landing, i32 0, i32 3
  %polls.at = getelementptr %Landing, ptr %landing, i32 0, i32 4
  store i64 -1, ptr %site.at
  store ptr %values, ptr %values.at
  store ptr %call, ptr %call.at
  store [4 x i64] [i64 2, i64 1, i64 0, i64 0], ptr %polls.at
  %key = load i64, ptr @key
  %outer = call ptr @system.get(i64 %key)
  call void @system.set(i64 %key, ptr %landing)
  call void @system.try(ptr %landing, ptr %entry, ptr %frame)
  call void @system.set(i64 %key, ptr %outer)
  %site = load volatile i64, ptr %site.at
  ret i64 %site
}

define void @minimlir.fail(i64 %site, i64 %x, i64 %y, i64 %z) cold noreturn {
  %landing = call ptr @landing()
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %jump, label %stop
jump:
  %site.at = getelementptr %Landing, ptr %landing, i32 0, i32 1
  %values.at = getelementptr %Landing, ptr %landing, i32 0, i32 2
  %x.at = load ptr, ptr %values.at
  %y.at = getelementptr i64, ptr %x.at, i64 1
  %z.at = getelementptr i64, ptr %x.at, i64 2
  store i64 %site, ptr %site.at
  store i64 %x, ptr %x.at
  store i64 %y, ptr %y.at
  store i64 %z, ptr %z.at
  call void @system.throw(ptr %landing)
  unreachable
stop:
  call void @abort()
  unreachable
}

; Marks the call as failed, for code that has Python's frames below it, and so cannot jump.
define void @minimlir.cancel() {
  %call = call ptr @minimlir.current_call()
  %is_guarded = icmp ne ptr %call, null
  br i1 %is_guarded, label %mark, label %done
mark:
  %flag.at = getelementptr %Call, ptr %call, i32 0, i32 3
  store atomic i64 1, ptr %flag.at monotonic, align 8
  br label %done
done:
  ret void
}

define void @minimlir.unwind_if_cancelled() {
  %call = call ptr @minimlir.current_call()
  %is_guarded = icmp ne ptr %call, null
  br i1 %is_guarded, label %look, label %done
look:
  %flag.at = getelementptr %Call, ptr %call, i32 0, i32 3
  %flag = load atomic i64, ptr %flag.at monotonic, align 8
  %is_cancelled = icmp ne i64 %flag, 0
  br i1 %is_cancelled, label %unwind, label %done
unwind:
  call void @minimlir.fail(i64 0, i64 0, i64 0, i64 0)
  unreachable
done:
  ret void
}
