; Calls a variant without running any Python. One copy serves every function, from the tables
; that dispatch.py makes. Whatever it is unsure of goes to the Python path, which has the errors.
;
; dispatch.py also defines the constants and the records. `record %Dim` declares one, and
; `unpack %Dim %dim` gives each field of a value a name: `%dim.size`, `%dim.rule`, `%dim.stride`.
; Elsewhere, `Dim.rule` in the braces of a constant is the number of that field.

record %Table
record %Argument
record %Dim
record %Variant
record %Span
record %NumPyArray

@PyFloat_Type = external global i8
@PyLong_Type = external global i8
@PyBool_Type = external global i8
@_Py_NoneStruct = external global i8
@raise_fault = private constant [12 x i8] c"raise_fault\00"
@results_at = private constant [11 x i8] c"results_at\00"
@one_integer = private constant [2 x i8] c"L\00"
@four_integers = private constant [5 x i8] c"LLLL\00"
declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyTuple_New(i64)
declare i32 @PyTuple_SetItem(ptr, i64, ptr)
declare ptr @PyByteArray_AsString(ptr)
declare i32 @PyObject_RichCompareBool(ptr, ptr, i32)
declare void @PyErr_Clear()
declare double @PyFloat_AsDouble(ptr)
declare ptr @PyFloat_FromDouble(double)
declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)
declare ptr @PyLong_FromLongLong(i64)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare ptr @PyObject_CallMethod(ptr, ptr, ptr, ...)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare i32 @PyArray_SetBaseObject(ptr, ptr)

; METH_FASTCALL | METH_KEYWORDS. `self` is the tuple of its state.
define ptr @minimlir.dispatch(ptr %self, ptr %objects, i64 %given, ptr %keywords) {
start:
  %table.object = call ptr @PyTuple_GetItem(ptr %self, i64 ${TABLE})
  %table.at = call ptr @PyByteArray_AsString(ptr %table.object)
  %table = load %Table, ptr %table.at
  unpack %Table %table
  %result.at = getelementptr %Table, ptr %table.at, i64 1
  %arguments = getelementptr %Argument, ptr %result.at, i64 %table.results
  %frame = alloca i64, i64 %table.frame_words, align 16
  %call = alloca [${CALL_WORDS} x i64]
  %key = alloca i64, i64 %table.count
  %spans = alloca %Span, i64 %table.count
  %is_complete = icmp eq i64 %given, %table.count
  %is_positional = icmp eq ptr %keywords, null
  %is_plain = and i1 %is_complete, %is_positional
  br i1 %is_plain, label %each, label %python
each:
  %i = phi i64 [0, %start], [%next, %array], [%next, %scalar]
  %next = add i64 %i, 1
  %more = icmp slt i64 %i, %table.count
  br i1 %more, label %argument, label %select
argument:
  %arg.at = getelementptr %Argument, ptr %arguments, i64 %i
  %arg = load %Argument, ptr %arg.at
  unpack %Argument %arg
  %slot = getelementptr i8, ptr %frame, i64 %arg.offset
  %word = getelementptr i64, ptr %key, i64 %i
  %span = getelementptr %Span, ptr %spans, i64 %i
  store i64 0, ptr %word
  store %Span zeroinitializer, ptr %span
  %object.at = getelementptr ptr, ptr %objects, i64 %i
  %object = load ptr, ptr %object.at
  %fields = getelementptr i8, ptr %object, i64 %table.object_head
  %type.at = getelementptr ptr, ptr %fields, i64 -1  ; The last field of the head.
  %type = load ptr, ptr %type.at
  %is_numpy = icmp eq ptr %type, %arg.numpy_type
  %wants_array = icmp eq i64 %arg.kind, ${ARRAY}
  br i1 %wants_array, label %maybe_array, label %scalar
maybe_array:
  br i1 %is_numpy, label %array, label %python
array:
  %array_fits = call i1 @read_array(%Argument %arg, ptr %fields, ptr %slot, ptr %span, ptr %word)
  br i1 %array_fits, label %each, label %python
scalar:
  %scalar_fits = call i1 @read_scalar(%Argument %arg, ptr %object, ptr %type, ptr %fields, ptr %slot)
  br i1 %scalar_fits, label %each, label %python
select:
  %is_safe = call i1 @mark_overlaps(ptr %spans, ptr %key, i64 %table.count)
  br i1 %is_safe, label %find, label %python
find:
  %variants = call ptr @PyTuple_GetItem(ptr %self, i64 ${VARIANTS})
  %variant.at = call ptr @find_variant(ptr %variants, ptr %key, i64 %table.count)
  %is_missing = icmp eq ptr %variant.at, null
  br i1 %is_missing, label %python, label %run
run:
  %variant = load %Variant, ptr %variant.at
  %thread = call ptr @PyEval_SaveThread()
  %site = call i64 @run_variant(%Variant %variant, ptr %frame, ptr %call)
  call void @PyEval_RestoreThread(ptr %thread)
  %is_fine = icmp slt i64 %site, 0
  br i1 %is_fine, label %returned, label %failed
failed:
  unpack %Variant %variant
  %x = call i64 @item(ptr %call, i64 0)
  %y = call i64 @item(ptr %call, i64 1)
  %z = call i64 @item(ptr %call, i64 2)
  %raised = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(
      ptr %variant.kernel, ptr @raise_fault, ptr @four_integers, i64 %site, i64 %x, i64 %y, i64 %z)
  ret ptr %raised
returned:
  %j = phi i64 [0, %run], [%next_j, %checked]
  %next_j = add i64 %j, 1
  %this.at = getelementptr %Argument, ptr %result.at, i64 %j
  %result = load %Argument, ptr %this.at
  unpack %Argument %result
  %value = getelementptr i8, ptr %frame, i64 %result.offset
  %gives_array = icmp eq i64 %result.kind, ${ARRAY}
  br i1 %gives_array, label %maybe_wrap, label %box
box:
  %boxed = call ptr @box(i64 %result.kind, i64 %result.size, ptr %value)
  ret ptr %boxed
maybe_wrap:
  %has_elements = call i1 @has_elements(ptr %value, i64 %result.rank)
  br i1 %has_elements, label %checked, label %python_wraps
checked:
  %is_last = icmp eq i64 %next_j, %table.results
  br i1 %is_last, label %wrap, label %returned
wrap:
  %wrapped = call ptr @wrap(ptr %result.at, i64 %next_j, ptr %frame, ptr %table.free_capsule)
  ret ptr %wrapped
python_wraps:
  %caller = call ptr @PyTuple_GetItem(ptr %self, i64 ${PYTHON_PATH})
  %made = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(
      ptr %caller, ptr @results_at, ptr @one_integer, ptr %frame)
  ret ptr %made
python:
  %path = call ptr @PyTuple_GetItem(ptr %self, i64 ${PYTHON_PATH})
  %outcome = call ptr @PyObject_Vectorcall(ptr %path, ptr %objects, i64 %given, ptr %keywords)
  ret ptr %outcome
}

; Gives the site of a fault, or -1.
define i64 @run_variant(%Variant %variant, ptr %frame, ptr %call) alwaysinline {
  unpack %Variant %variant
  %can_fail = icmp ne ptr %variant.guard, null
  br i1 %can_fail, label %guarded, label %plain
guarded:
  store [${CALL_WORDS} x i64] zeroinitializer, ptr %call
  %site = call i64 %variant.guard(ptr %variant.entry, ptr %frame, ptr %call)
  ret i64 %site
plain:
  call void %variant.entry(ptr %frame)
  ret i64 -1
}

; Takes the NumPy scalar of this very type, a Python float that stays finite, or an int in range.
define i1 @read_scalar(%Argument %arg, ptr %object, ptr %type, ptr %fields, ptr %slot) {
  %overflow.at = alloca i32
  unpack %Argument %arg
  %is_numpy = icmp eq ptr %type, %arg.numpy_type
  br i1 %is_numpy, label %numpy, label %builtin
numpy:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %fields, i64 %arg.size, i1 false)
  ret i1 true
builtin:
  %wants_integer = icmp eq i64 %arg.kind, ${INTEGER}
  br i1 %wants_integer, label %maybe_integer, label %maybe_float
maybe_integer:
  %is_int = icmp eq ptr %type, @PyLong_Type
  %is_bool = icmp eq ptr %type, @PyBool_Type
  %is_integer = or i1 %is_int, %is_bool
  br i1 %is_integer, label %integer, label %unsure
integer:
  %number = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %overflow.at)
  store i64 %number, ptr %slot  ; Every target of llvmlite is little-endian.
  %overflow = load i32, ptr %overflow.at
  %is_exact = icmp eq i32 %overflow, 0
  %is_above = icmp sge i64 %number, %arg.lowest
  %is_below = icmp sle i64 %number, %arg.highest
  %is_between = and i1 %is_above, %is_below
  %fits = and i1 %is_exact, %is_between
  ret i1 %fits
maybe_float:
  %is_float = icmp eq ptr %type, @PyFloat_Type
  br i1 %is_float, label %real, label %unsure
real:
  %wide = call double @PyFloat_AsDouble(ptr %object)
  switch i64 %arg.kind, label %unsure [i64 ${F32}, label %f32  i64 ${F64}, label %f64]
f32:
  %narrow = fptrunc double %wide to float
  store float %narrow, ptr %slot
  %magnitude = call float @llvm.fabs.f32(float %narrow)
  %is_finite = fcmp olt float %magnitude, 0x7FF0000000000000
  ret i1 %is_finite
f64:
  store double %wide, ptr %slot
  ret i1 true
unsure:
  ret i1 false
}

; Fills in the descriptor, the span and the word of the key, for an array that is not empty.
define i1 @read_array(%Argument %arg, ptr %fields, ptr %descriptor, ptr %span, ptr %word) {
start:
  unpack %Argument %arg
  %array = load %NumPyArray, ptr %fields
  unpack %NumPyArray %array
  %data = ptrtoint ptr %array.data to i64
  %ndim = zext i32 %array.ndim to i64
  %flags = zext i32 %array.flags to i64
  %has_rank = icmp eq i64 %ndim, %arg.rank
  %has_dtype = call i1 @is_either_dtype(ptr %array.dtype, ptr %arg.dtype, ptr %arg.other_dtype)
  %found_flags = and i64 %flags, %arg.flags
  %has_flags = icmp eq i64 %found_flags, %arg.flags
  %has_type = and i1 %has_rank, %has_dtype
  %is_usable = and i1 %has_type, %has_flags
  %pointers = insertelement <3 x i64> zeroinitializer, i64 %data, i32 1  ; Borrowed, at offset 0.
  store <3 x i64> %pointers, ptr %descriptor, align 8
  %sizes = getelementptr i64, ptr %descriptor, i64 ${WORDS_BEFORE_SIZES}
  %strides = getelementptr i64, ptr %sizes, i64 %arg.rank
  %shift = call i64 @llvm.cttz.i64(i64 %arg.size, i1 true)
  %first_end = add i64 %data, %arg.size
  br i1 %is_usable, label %each, label %unsure
each:  ; From the last dimension, so that `fresh` is the stride in a row-major buffer.
  %left = phi i64 [%arg.rank, %start], [%d, %dimension]
  %fresh = phi i64 [1, %start], [%next_fresh, %dimension]
  %low = phi i64 [%data, %start], [%next_low, %dimension]
  %high = phi i64 [%first_end, %start], [%next_high, %dimension]
  %d = sub i64 %left, 1
  %more = icmp sgt i64 %left, 0
  br i1 %more, label %dimension, label %done
dimension:
  %dim.at = getelementptr %Dim, ptr %arg.dims, i64 %d
  %dim = load %Dim, ptr %dim.at
  unpack %Dim %dim
  %size = call i64 @item(ptr %array.shape, i64 %d)
  %bytes = call i64 @item(ptr %array.strides, i64 %d)
  %is_any_size = icmp slt i64 %dim.size, 0
  %is_that_size = icmp eq i64 %size, %dim.size
  %is_allowed = or i1 %is_any_size, %is_that_size
  %has_elements = icmp ne i64 %size, 0
  %size_fits = and i1 %is_allowed, %has_elements
  ; The stride to pass is the one that the type demands. In a dimension of size 1, any will do.
  %is_single = icmp eq i64 %size, 1
  %seen = ashr i64 %bytes, %shift
  %own = select i1 %is_single, i64 %fresh, i64 %seen
  %is_free = icmp eq i64 %dim.rule, ${FREE}
  %is_stated = icmp eq i64 %dim.rule, ${STATED}
  %demanded = select i1 %is_stated, i64 %dim.stride, i64 %fresh
  %stride = select i1 %is_free, i64 %own, i64 %demanded
  %seen_bytes = shl i64 %seen, %shift
  %is_whole = icmp eq i64 %seen_bytes, %bytes
  %is_demanded = icmp eq i64 %seen, %stride
  %is_that_stride = and i1 %is_whole, %is_demanded
  %stride_fits = or i1 %is_that_stride, %is_single
  %size.at = getelementptr i64, ptr %sizes, i64 %d
  %stride.at = getelementptr i64, ptr %strides, i64 %d
  store i64 %size, ptr %size.at
  store i64 %stride, ptr %stride.at
  %last = sub i64 %size, 1
  %reach = mul i64 %last, %bytes
  %down = call i64 @llvm.smin.i64(i64 %reach, i64 0)
  %up = call i64 @llvm.smax.i64(i64 %reach, i64 0)
  %next_low = add i64 %low, %down
  %next_high = add i64 %high, %up
  %next_fresh = mul i64 %fresh, %size
  %fits = and i1 %size_fits, %stride_fits
  br i1 %fits, label %each, label %unsure
done:
  %from = insertvalue %Span poison, i64 %low, ${Span.low}
  %range = insertvalue %Span %from, i64 %high, ${Span.high}
  %whole = insertvalue %Span %range, i64 %arg.access, ${Span.access}
  store %Span %whole, ptr %span
  %facts = call i64 @layout_facts(ptr %arg.dims, ptr %sizes, ptr %strides, i64 %arg.rank)
  store i64 %facts, ptr %word
  ret i1 true
unsure:
  ret i1 false
}

; Most arrays share NumPy's one object for their dtype. An unpickled array has an equal one.
define i1 @is_either_dtype(ptr %found, ptr %first, ptr %second) alwaysinline {
  %is_first = icmp eq ptr %found, %first
  %is_second = icmp eq ptr %found, %second
  %is_either = or i1 %is_first, %is_second
  br i1 %is_either, label %yes, label %compare_first
compare_first:
  %equals_first = call i1 @equals(ptr %found, ptr %first)
  br i1 %equals_first, label %yes, label %compare_second
compare_second:
  %equals_second = call i1 @equals(ptr %found, ptr %second)
  ret i1 %equals_second
yes:
  ret i1 true
}

define i1 @equals(ptr %a, ptr %b) {
  %answer = call i32 @PyObject_RichCompareBool(ptr %a, ptr %b, i32 ${PY_EQ})
  %is_equal = icmp eq i32 %answer, 1
  br i1 %is_equal, label %yes, label %no
yes:
  ret i1 true
no:
  call void @PyErr_Clear()  ; If comparing failed, the Python path will say why.
  ret i1 false
}

; A word of the key, as `_encode` in dispatch.py spells it. `mark_overlaps` may clear NO_ALIAS.
define i64 @layout_facts(ptr %dims, ptr %sizes, ptr %strides, i64 %rank) {
start:
  %best = or i64 ${NO_ALIAS}, ${DISTINCT}
  br label %each
each:
  %d = phi i64 [0, %start], [%next_d, %describe]
  %word = phi i64 [%best, %start], [%next_word, %describe]
  %more = icmp slt i64 %d, %rank
  br i1 %more, label %dimension, label %done
dimension:
  %size = call i64 @item(ptr %sizes, i64 %d)
  %stride = call i64 @item(ptr %strides, i64 %d)
  %step = call i64 @llvm.abs.i64(i64 %stride, i1 false)
  br label %compare
compare:  ; Counts the dimensions that come after this one in the order, and how far they reach.
  %j = phi i64 [0, %dimension], [%next_j, %compare]
  %counted = phi i64 [0, %dimension], [%later, %compare]
  %reached = phi i64 [0, %dimension], [%reach, %compare]
  %j.size = call i64 @item(ptr %sizes, i64 %j)
  %j.stride = call i64 @item(ptr %strides, i64 %j)
  %j.step = call i64 @llvm.abs.i64(i64 %j.stride, i1 false)
  %is_shorter = icmp ult i64 %j.step, %step
  %is_not_longer = icmp ule i64 %j.step, %step
  %wins_ties = icmp sgt i64 %j, %d
  %is_later = select i1 %wins_ties, i1 %is_not_longer, i1 %is_shorter
  %j.last = sub i64 %j.size, 1
  %j.reach = mul i64 %j.last, %j.step
  %further = select i1 %is_later, i64 %j.reach, i64 0
  %reach = add i64 %reached, %further
  %one = zext i1 %is_later to i64
  %later = add i64 %counted, %one
  %next_j = add i64 %j, 1
  %more_j = icmp slt i64 %next_j, %rank
  br i1 %more_j, label %compare, label %describe
describe:
  %rule.at = getelementptr %Dim, ptr %dims, i64 %d, i32 ${Dim.rule}
  %rule = load i64, ptr %rule.at
  %is_free = icmp eq i64 %rule, ${FREE}
  %is_0_or_1 = icmp ule i64 %stride, 1
  %is_told = and i1 %is_free, %is_0_or_1
  %told = select i1 %is_told, i64 %stride, i64 ${OTHER_STRIDE}
  %place = shl i64 %later, ${STRIDE_BITS}
  %digit = or i64 %place, %told
  %position = mul i64 %d, ${DIMENSION_BITS}
  %placed = shl i64 %digit, %position
  %with_digit = or i64 %word, %placed
  %is_single = icmp eq i64 %size, 1
  %steps_over = icmp ugt i64 %step, %reach
  %is_distinct = or i1 %is_single, %steps_over
  %not_distinct = xor i64 ${DISTINCT}, -1
  %kept = select i1 %is_distinct, i64 -1, i64 %not_distinct
  %next_word = and i64 %with_digit, %kept
  %next_d = add i64 %d, 1
  br label %each
done:
  ret i64 %word
}

; Clears NO_ALIAS in both of any two arrays that overlap, if one of them may be written.
; Gives false if the other is a tensor, which Python must copy.
define i1 @mark_overlaps(ptr %spans, ptr %key, i64 %count) {
start:
  br label %each
each:
  %i = phi i64 [1, %start], [%next_i, %others]
  %next_i = add i64 %i, 1
  %more_i = icmp slt i64 %i, %count
  br i1 %more_i, label %others, label %done
others:
  %j = phi i64 [0, %each], [%next_j, %compare], [%next_j, %mark]
  %next_j = add i64 %j, 1
  %more_j = icmp slt i64 %j, %i
  br i1 %more_j, label %compare, label %each
compare:
  %a.at = getelementptr %Span, ptr %spans, i64 %i
  %b.at = getelementptr %Span, ptr %spans, i64 %j
  %a = load %Span, ptr %a.at
  %b = load %Span, ptr %b.at
  unpack %Span %a
  unpack %Span %b
  %low = call i64 @llvm.umax.i64(i64 %a.low, i64 %b.low)
  %high = call i64 @llvm.umin.i64(i64 %a.high, i64 %b.high)
  %overlap = icmp ult i64 %low, %high
  %accesses = or i64 %a.access, %b.access
  %writes = and i64 %accesses, ${WRITTEN}
  %matters = icmp ne i64 %writes, 0
  %conflict = and i1 %overlap, %matters
  br i1 %conflict, label %mark, label %others
mark:
  call void @clear(ptr %key, i64 %i, i64 ${NO_ALIAS})
  call void @clear(ptr %key, i64 %j, i64 ${NO_ALIAS})
  %has_no_tensor = icmp eq i64 %accesses, ${WRITTEN}
  br i1 %has_no_tensor, label %others, label %done
done:
  %is_safe = phi i1 [true, %each], [false, %mark]
  ret i1 %is_safe
}

; The first variant whose key is this one, in the bits of its mask; or null.
define ptr @find_variant(ptr %variants, ptr %key, i64 %count) {
start:
  %first = call ptr @PyByteArray_AsString(ptr %variants)
  br label %each
each:
  %at = phi ptr [%first, %start], [%following, %compare]
  %words = getelementptr %Variant, ptr %at, i64 1
  %following = getelementptr i64, ptr %words, i64 %count
  %entry = load atomic ptr, ptr %at acquire, align 8
  %more = icmp ne ptr %entry, null
  br i1 %more, label %variant, label %missing
variant:
  %header = load %Variant, ptr %at
  unpack %Variant %header
  br label %word
word:
  %i = phi i64 [0, %variant], [%next, %compare]
  %next = add i64 %i, 1
  %more_words = icmp slt i64 %i, %count
  br i1 %more_words, label %compare, label %found
compare:
  %wanted = call i64 @item(ptr %words, i64 %i)
  %seen = call i64 @item(ptr %key, i64 %i)
  %difference = xor i64 %wanted, %seen
  %that_matters = and i64 %difference, %header.mask
  %agrees = icmp eq i64 %that_matters, 0
  br i1 %agrees, label %word, label %each
found:
  ret ptr %at
missing:
  ret ptr null
}

define ptr @box(i64 %kind, i64 %size, ptr %slot) {
  switch i64 %kind, label %none [
    i64 ${F32}, label %f32  i64 ${F64}, label %f64  i64 ${INTEGER}, label %integer
  ]
f32:
  %narrow = load float, ptr %slot
  %widened = fpext float %narrow to double
  %single = call ptr @PyFloat_FromDouble(double %widened)
  ret ptr %single
f64:
  %wide = load double, ptr %slot
  %real = call ptr @PyFloat_FromDouble(double %wide)
  ret ptr %real
integer:
  %bits = load i64, ptr %slot
  %width = mul i64 %size, 8
  %spare = sub i64 64, %width
  %raised = shl i64 %bits, %spare
  %signed = ashr i64 %raised, %spare
  %number = call ptr @PyLong_FromLongLong(i64 %signed)
  ret ptr %number
none:
  call void @Py_IncRef(ptr @_Py_NoneStruct)
  ret ptr @_Py_NoneStruct
}

; Whether a descriptor has memory, and sizes that are all positive.
define i1 @has_elements(ptr %descriptor, i64 %rank) {
start:
  %aligned = call i64 @item(ptr %descriptor, i64 1)
  %has_memory = icmp ne i64 %aligned, 0
  br label %each
each:
  %dim = phi i64 [0, %start], [%next, %size]
  %so_far = phi i1 [%has_memory, %start], [%still, %size]
  %more = icmp slt i64 %dim, %rank
  br i1 %more, label %size, label %done
size:
  %word = add i64 %dim, ${WORDS_BEFORE_SIZES}
  %count = call i64 @item(ptr %descriptor, i64 %word)
  %is_positive = icmp sgt i64 %count, 0
  %still = and i1 %so_far, %is_positive
  %next = add i64 %dim, 1
  br label %each
done:
  ret i1 %so_far
}

; A NumPy array of each fresh, row-major memref: alone, or in a tuple if there are several.
; Its base is a capsule that frees the allocation.
define ptr @wrap(ptr %results, i64 %count, ptr %frame, ptr %free_capsule) {
start:
  %tuple = call ptr @PyTuple_New(i64 %count)
  %has_tuple = icmp ne ptr %tuple, null
  br label %each
each:
  %i = phi i64 [0, %start], [%next, %store]
  %next = add i64 %i, 1
  %result.at = getelementptr %Argument, ptr %results, i64 %i
  %result = load %Argument, ptr %result.at
  unpack %Argument %result
  %descriptor = getelementptr i8, ptr %frame, i64 %result.offset
  %allocated = load ptr, ptr %descriptor
  %owner = call ptr @PyCapsule_New(ptr %allocated, ptr null, ptr %free_capsule)
  %has_owner = icmp ne ptr %owner, null
  %has_both = and i1 %has_owner, %has_tuple
  br i1 %has_both, label %create, label %failed
create:
  %aligned.at = getelementptr ptr, ptr %descriptor, i64 1
  %aligned = load ptr, ptr %aligned.at
  %sizes = getelementptr i64, ptr %descriptor, i64 ${WORDS_BEFORE_SIZES}
  %rank = trunc i64 %result.rank to i32
  call void @Py_IncRef(ptr %result.dtype)  ; NumPy steals this reference, and the owner's.
  %array = call ptr @PyArray_NewFromDescr(ptr %result.numpy_type, ptr %result.dtype, i32 %rank,
      ptr %sizes, ptr null, ptr %aligned, i32 ${WRITEABLE}, ptr null)
  %has_array = icmp ne ptr %array, null
  br i1 %has_array, label %done, label %failed
done:
  call i32 @PyArray_SetBaseObject(ptr %array, ptr %owner)
  switch i64 %count, label %store [i64 1, label %alone]
alone:
  call void @Py_DecRef(ptr %tuple)
  ret ptr %array
store:
  call i32 @PyTuple_SetItem(ptr %tuple, i64 %i, ptr %array)
  %more = icmp slt i64 %next, %count
  br i1 %more, label %each, label %several
several:
  ret ptr %tuple
failed:
  call void @Py_DecRef(ptr %owner)
  call void @Py_DecRef(ptr %tuple)
  ret ptr null
}

define i64 @item(ptr %words, i64 %i) alwaysinline {
  %at = getelementptr i64, ptr %words, i64 %i
  %word = load i64, ptr %at
  ret i64 %word
}

define void @clear(ptr %words, i64 %i, i64 %bits) alwaysinline {
  %at = getelementptr i64, ptr %words, i64 %i
  %old = load i64, ptr %at
  %others = xor i64 %bits, -1
  %new = and i64 %old, %others
  store i64 %new, ptr %at
  ret void
}
