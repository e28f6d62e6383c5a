; Is linked into each kernel that has a long loop. See lowering/checks/polls.py.

declare preserve_mostcc void @minimlir.poll() cold inaccessiblememonly

define void @minimlir.charge(ptr %budget.at, i64 %work, i64 %refill) alwaysinline {
  %budget = load i64, ptr %budget.at
  %left = sub i64 %budget, %work
  store i64 %left, ptr %budget.at
  %is_spent = icmp ult i64 %budget, %work
  br i1 %is_spent, label %poll, label %done
poll:
  store i64 %refill, ptr %budget.at
  call preserve_mostcc void @minimlir.poll()
  br label %done
done:
  ret void
}
