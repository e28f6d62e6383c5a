; Stands in for C's allocator in a kernel, so that a failed call frees its buffers.
; It is one module with faults.ll. A call that has a record in Python's `Heap` leaves them to that.

@minimlir.record_allocation = external global ptr
@minimlir.record_free = external global ptr

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)

define ptr @minimlir.malloc(i64 %size) {
  %buffer = call ptr @take_block(i64 %size, i1 false)
  %result = call ptr @record(ptr %buffer, i64 %size)
  ret ptr %result
}

; LLVM makes this of a `malloc` whose buffer is filled with zeros.
define ptr @minimlir.calloc(i64 %count, i64 %each) {
  %size = mul i64 %count, %each
  %buffer = call ptr @take_block(i64 %size, i1 true)
  %result = call ptr @record(ptr %buffer, i64 %size)
  ret ptr %result
}

define internal void @lock(ptr %lock) {
  br label %try
try:
  %was = atomicrmw xchg ptr %lock, i64 1 acquire
  %is_ours = icmp eq i64 %was, 0
  br i1 %is_ours, label %done, label %try
done:
  ret void
}

; Gives the buffer, or null if there is no memory to record it in.
define internal ptr @record(ptr %buffer, i64 %size) noinline {
  %call = call ptr @minimlir.current_call()
  %has_call = icmp ne ptr %call, null
  %has_buffer = icmp ne ptr %buffer, null
  %is_needed = and i1 %has_call, %has_buffer
  br i1 %is_needed, label %choose, label %done
choose:
  call void @count_use(ptr %call, ptr %buffer, i64 1)
  %owner.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %owner = load ptr, ptr %owner.at
  %is_native = icmp eq ptr %owner, null
  br i1 %is_native, label %native, label %python
python:
  %hook = load ptr, ptr @minimlir.record_allocation
  call void %hook(ptr %owner, ptr %buffer, i64 %size)
  call void @minimlir.unwind_if_cancelled()
  br label %done
native:
  %lock = getelementptr %Call, ptr %call, i32 0, i32 5
  call void @lock(ptr %lock)
  %list.at = getelementptr %Call, ptr %call, i32 0, i32 6
  %length.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %capacity.at = getelementptr %Call, ptr %call, i32 0, i32 8
  %old = load ptr, ptr %list.at
  %length = load i64, ptr %length.at
  %capacity = load i64, ptr %capacity.at
  %is_full = icmp eq i64 %length, %capacity
  br i1 %is_full, label %grow, label %append
grow:
  %double = shl i64 %capacity, 1
  %larger = add i64 %double, 16
  %bytes = mul i64 %larger, 8
  %new = call ptr @realloc(ptr %old, i64 %bytes)
  %is_refused = icmp eq ptr %new, null
  br i1 %is_refused, label %refused, label %grown
refused:
  store atomic i64 0, ptr %lock release, align 8
  call void @free(ptr %buffer)
  ret ptr null
grown:
  store ptr %new, ptr %list.at
  store i64 %larger, ptr %capacity.at
  br label %append
append:
  %list = phi ptr [ %old, %native ], [ %new, %grown ]
  %slot = getelementptr ptr, ptr %list, i64 %length
  store ptr %buffer, ptr %slot
  %longer = add i64 %length, 1
  store i64 %longer, ptr %length.at
  store atomic i64 0, ptr %lock release, align 8
  br label %done
done:
  ret ptr %buffer
}

; The search starts from the newest buffer, which is most often the one.
define void @minimlir.free(ptr %buffer) {
  %call = call ptr @minimlir.current_call()
  %has_call = icmp ne ptr %call, null
  %has_buffer = icmp ne ptr %buffer, null
  %is_needed = and i1 %has_call, %has_buffer
  br i1 %is_needed, label %choose, label %free
choose:
  call void @count_use(ptr %call, ptr %buffer, i64 -1)
  %owner.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %owner = load ptr, ptr %owner.at
  %is_native = icmp eq ptr %owner, null
  br i1 %is_native, label %native, label %python
python:
  %hook = load ptr, ptr @minimlir.record_free
  call void %hook(ptr %owner, ptr %buffer)
  call void @minimlir.unwind_if_cancelled()
  ret void
native:
  %lock = getelementptr %Call, ptr %call, i32 0, i32 5
  call void @lock(ptr %lock)
  %list.at = getelementptr %Call, ptr %call, i32 0, i32 6
  %length.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %list = load ptr, ptr %list.at
  %length = load i64, ptr %length.at
  br label %search
search:
  %left = phi i64 [ %length, %native ], [ %i, %compare ]
  %is_missing = icmp eq i64 %left, 0
  br i1 %is_missing, label %unlock, label %compare
compare:
  %i = sub i64 %left, 1
  %slot = getelementptr ptr, ptr %list, i64 %i
  %found = load ptr, ptr %slot
  %is_found = icmp eq ptr %found, %buffer
  br i1 %is_found, label %remove, label %search
remove:
  %shorter = sub i64 %length, 1
  %last.at = getelementptr ptr, ptr %list, i64 %shorter
  %last = load ptr, ptr %last.at
  store ptr %last, ptr %slot
  store i64 %shorter, ptr %length.at
  br label %unlock
unlock:
  store atomic i64 0, ptr %lock release, align 8
  br label %free
free:
  call void @give_block(ptr %buffer)
  ret void
}

define internal void @end_allocations(ptr %call, i1 %has_failed) {
  %used.at = getelementptr %Call, ptr %call, i32 0, i32 9
  %used = load i64, ptr %used.at
  atomicrmw sub ptr @used_bytes, i64 %used monotonic
  %list.at = getelementptr %Call, ptr %call, i32 0, i32 6
  %length.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %list = load ptr, ptr %list.at
  %length = load i64, ptr %length.at
  %count = select i1 %has_failed, i64 %length, i64 0
  br label %each
each:
  %i = phi i64 [ 0, %0 ], [ %next, %free ]
  %is_over = icmp eq i64 %i, %count
  br i1 %is_over, label %done, label %free
free:
  %slot = getelementptr ptr, ptr %list, i64 %i
  %buffer = load ptr, ptr %slot
  call void @free(ptr %buffer)
  %next = add i64 %i, 1
  br label %each
done:
  call void @free(ptr %list)
  ret void
}

; The destructor of a capsule that owns a buffer. One in Python could swallow an interrupt.
define void @minimlir.free_capsule(ptr %capsule) {
  %buffer = call ptr @PyCapsule_GetPointer(ptr %capsule, ptr null)
  call void @give_block(ptr %buffer)
  ret void
}
