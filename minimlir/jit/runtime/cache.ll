; A caching allocator over C's, which gives freed memory back to the system, so that each page
; faults again in the next call. It is one module with heap.ll. A block is always a whole one of
; `malloc`'s, so C's `free` may take it too. Those of less than a page are left to C.

@minimlir.cache_lock = external global i64
@minimlir.idle_count = external global i64
@minimlir.idle_bytes = external global i64
@idle = internal global [1024 x ptr] zeroinitializer  ; The oldest is first.
@used_bytes = internal global i64 0  ; By the calls that are running.
@peak_bytes = internal global i64 0

; The newest idle block of at least this size and at most twice that, or else a new one.
define internal ptr @take_block(i64 %size, i1 %is_zeroed) {
  %is_small = icmp ult i64 %size, 4096
  %allocate = select i1 %is_zeroed, ptr @calloc, ptr @malloc  ; Which ignores a second argument.
  br i1 %is_small, label %exact, label %look
look:
  call void @lock(ptr @minimlir.cache_lock)
  %count = load i64, ptr @minimlir.idle_count
  br label %search
search:
  %left = phi i64 [ %count, %look ], [ %i, %compare ]
  %is_missing = icmp eq i64 %left, 0
  br i1 %is_missing, label %miss, label %compare
compare:
  %i = sub i64 %left, 1
  %slot = getelementptr ptr, ptr @idle, i64 %i
  %block = load ptr, ptr %slot
  %bytes = call i64 @system.block_size(ptr %block)
  %spare = sub i64 %bytes, %size
  %most = call i64 @llvm.umin.i64(i64 %size, i64 %bytes)
  %fits = icmp ule i64 %spare, %most
  br i1 %fits, label %hit, label %search
hit:
  call ptr @remove_idle(i64 %i)
  call void @trim_and_unlock()
  %cleared = select i1 %is_zeroed, i64 %size, i64 0
  call void @llvm.memset.p0.i64(ptr %block, i8 0, i64 %cleared, i1 false)
  ret ptr %block
miss:  ; An eighth more serves a size that grows from call to call.
  call void @trim_and_unlock()
  %eighth = lshr i64 %size, 3
  %more = call i64 @llvm.uadd.sat.i64(i64 %size, i64 %eighth)
  %roomy = call ptr %allocate(i64 %more, i64 1)
  %is_refused = icmp eq ptr %roomy, null
  br i1 %is_refused, label %make_room, label %done
done:
  ret ptr %roomy
make_room:
  call void @minimlir.empty_cache(ptr null)
  br label %exact
exact:
  %plain = call ptr %allocate(i64 %size, i64 1)
  ret ptr %plain
}

define internal void @give_block(ptr %block) {
  %bytes = call i64 @system.block_size(ptr %block)
  %is_small = icmp ult i64 %bytes, 4096
  br i1 %is_small, label %free, label %keep
free:
  call void @free(ptr %block)
  ret void
keep:
  call void @lock(ptr @minimlir.cache_lock)
  %count = atomicrmw add ptr @minimlir.idle_count, i64 1 monotonic
  atomicrmw add ptr @minimlir.idle_bytes, i64 %bytes monotonic
  %slot = getelementptr ptr, ptr @idle, i64 %count
  store ptr %block, ptr %slot
  call void @trim_and_unlock()
  ret void
}

; A call takes (1) or frees (-1) a block.
define internal void @count_use(ptr %call, ptr %block, i64 %sign) {
  %size = call i64 @system.block_size(ptr %block)
  %is_small = icmp ult i64 %size, 4096
  br i1 %is_small, label %done, label %count
count:
  %bytes = mul i64 %size, %sign
  %own.at = getelementptr %Call, ptr %call, i32 0, i32 9
  atomicrmw add ptr %own.at, i64 %bytes monotonic
  %before = atomicrmw add ptr @used_bytes, i64 %bytes monotonic
  %used = add i64 %before, %bytes
  atomicrmw max ptr @peak_bytes, i64 %used monotonic
  br label %done
done:
  ret void
}

; The destructor of a capsule that each kernel holds.
define void @minimlir.empty_cache(ptr %capsule) {
  call void @lock(ptr @minimlir.cache_lock)
  store atomic i64 0, ptr @peak_bytes monotonic, align 8
  call void @trim_and_unlock()
  ret void
}

; Frees the oldest blocks, until a slot is vacant and the idle bytes are at most twice the peak.
define internal void @trim_and_unlock() {
  br label %test
test:
  %count = load i64, ptr @minimlir.idle_count
  %bytes = load i64, ptr @minimlir.idle_bytes
  %peak = load atomic i64, ptr @peak_bytes monotonic, align 8
  %most = shl i64 %peak, 1
  %is_full = icmp eq i64 %count, 1024
  %limit = select i1 %is_full, i64 0, i64 %most
  %is_over = icmp ugt i64 %bytes, %limit
  br i1 %is_over, label %evict, label %done
evict:
  %block = call ptr @remove_idle(i64 0)
  call void @free(ptr %block)
  br label %test
done:
  store atomic i64 0, ptr @minimlir.cache_lock release, align 8
  ret void
}

define internal ptr @remove_idle(i64 %i) {
  %slot = getelementptr ptr, ptr @idle, i64 %i
  %block = load ptr, ptr %slot
  %bytes = call i64 @system.block_size(ptr %block)
  atomicrmw sub ptr @minimlir.idle_bytes, i64 %bytes monotonic
  %count = atomicrmw sub ptr @minimlir.idle_count, i64 1 monotonic
  %next = getelementptr ptr, ptr %slot, i64 1
  %from_here = sub i64 %count, %i
  %later = sub i64 %from_here, 1
  %moved = mul i64 %later, 8
  call void @llvm.memmove.p0.p0.i64(ptr %slot, ptr %next, i64 %moved, i1 false)
  ret ptr %block
}
