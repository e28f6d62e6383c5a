; What long or deep code asks of its thread: is there a signal, and is there stack left?
; It is one module with faults.ll. See lowering/checks/polls.py.

@floor_key = internal global i64 0
@minimlir.main_thread = external global i64
; Python's functions. The first only gives its signal handlers a chance to run.
@minimlir.enter_python = external global ptr
@minimlir.find_stack_floor = external global ptr

; While polls come quickly, only every 64th reads the clock.
define internal void @poll_now() {
  %landing = call ptr @landing()
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %count, label %done
count:
  %left.at = getelementptr %Landing, ptr %landing, i32 0, i32 4
  %left = load i64, ptr %left.at
  %fewer = sub i64 %left, 1
  store i64 %fewer, ptr %left.at
  %is_due = icmp eq i64 %fewer, 0
  br i1 %is_due, label %read, label %done
read:
  %interval.at = getelementptr %Landing, ptr %landing, i32 0, i32 5
  %last.at = getelementptr %Landing, ptr %landing, i32 0, i32 6
  %interval = load i64, ptr %interval.at
  %last = load i64, ptr %last.at
  %now = call i64 @system.microseconds()
  %passed = sub i64 %now, %last
  %is_quick = icmp ult i64 %passed, 1000
  %double = shl i64 %interval, 1
  %longer = call i64 @llvm.umin.i64(i64 %double, i64 64)
  %next = select i1 %is_quick, i64 %longer, i64 1
  store i64 %next, ptr %interval.at
  store i64 %next, ptr %left.at
  store i64 %now, ptr %last.at
  call void @handle_signals_at(i64 %now)
  call void @minimlir.unwind_if_cancelled()
  br label %done
done:
  ret void
}

; It keeps the integer registers, so that a loop around its call need not spill them. To keep the
; vectors too would be wrong: on x86, LLVM clears their upper halves after it has restored them.
define preserve_mostcc void @minimlir.poll() {
  call void @poll_now()
  ret void
}

define void @minimlir.handle_signals() {
  %now = call i64 @system.microseconds()
  call void @handle_signals_at(i64 %now)
  ret void
}

; The main thread takes the GIL five times a second. A handler that raises cancels the call.
define internal void @handle_signals_at(i64 %now) {
  %self = call i64 @system.this_thread()
  %main = load i64, ptr @minimlir.main_thread
  %is_main = icmp eq i64 %self, %main
  %call = call ptr @minimlir.current_call()
  %is_guarded = icmp ne ptr %call, null
  %may_handle = and i1 %is_main, %is_guarded
  br i1 %may_handle, label %compare, label %done
compare:
  %last.at = getelementptr %Call, ptr %call, i32 0, i32 4
  %last = load i64, ptr %last.at
  %passed = sub i64 %now, %last
  %is_due = icmp uge i64 %passed, 200000
  br i1 %is_due, label %due, label %done
due:
  store i64 %now, ptr %last.at
  %is_first = icmp eq i64 %last, 0
  br i1 %is_first, label %done, label %enter
enter:
  %python = load ptr, ptr @minimlir.enter_python
  call void %python()
  br label %done
done:
  ret void
}

; How many bytes of stack are left. It polls too, since a recursion may be as long as any loop.
define i64 @minimlir.check.room() {
start:
  %local = alloca i8
  %here = ptrtoint ptr %local to i64
  call void @poll_now()
  %landing = call ptr @landing()
  %is_guarded = icmp ne ptr %landing, null
  br i1 %is_guarded, label %guarded, label %unknown
unknown:
  ret i64 %here
guarded:
  %floor.at = getelementptr %Landing, ptr %landing, i32 0, i32 7
  %known = load i64, ptr %floor.at
  %is_known = icmp ne i64 %known, 0
  br i1 %is_known, label %measure, label %find
find:
  %found = call i64 @stack_floor()
  store i64 %found, ptr %floor.at
  br label %measure
measure:
  %floor = phi i64 [ %known, %guarded ], [ %found, %find ]
  %call.at = getelementptr %Landing, ptr %landing, i32 0, i32 3
  %call = load ptr, ptr %call.at
  %taken.at = getelementptr %Call, ptr %call, i32 0, i32 2
  %taken = load i64, ptr %taken.at
  %free = sub i64 %here, %floor
  %room = sub i64 %free, %taken
  ret i64 %room
}

; Python is asked once on each thread.
define internal i64 @stack_floor() noinline {
  %key = load i64, ptr @floor_key
  %kept = call ptr @system.get(i64 %key)
  %is_kept = icmp ne ptr %kept, null
  br i1 %is_kept, label %done, label %ask
ask:
  %python = load ptr, ptr @minimlir.find_stack_floor
  %found = call ptr %python()
  call void @system.set(i64 %key, ptr %found)
  call void @minimlir.unwind_if_cancelled()
  br label %done
done:
  %floor = phi ptr [ %kept, %0 ], [ %found, %ask ]
  %address = ptrtoint ptr %floor to i64
  ret i64 %address
}
