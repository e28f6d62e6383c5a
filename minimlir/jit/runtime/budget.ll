; Is linked into each kernel that has a long loop. See lowering/checks/polls.py.

declare void @minimlir.poll() cold inaccessiblememonly

; It keeps the integer registers, so that a loop around its call need not spill them. To keep the
; vectors too would be wrong: on x86, LLVM clears their upper halves after it has restored them.
define internal preserve_mostcc void @minimlir.poll.keeping_registers()
    cold noinline inaccessiblememonly {
  call void @minimlir.poll()
  ret void
}

define void @minimlir.charge(ptr %budget.at, i64 %work, i64 %refill) alwaysinline {
  %budget = load i64, ptr %budget.at
  %left = sub i64 %budget, %work
  store i64 %left, ptr %budget.at
  %is_spent = icmp ult i64 %budget, %work
  br i1 %is_spent, label %poll, label %done
poll:
  store i64 %refill, ptr %budget.at
  call preserve_mostcc void @minimlir.poll.keeping_registers()
  br label %done
done:
  ret void
}
