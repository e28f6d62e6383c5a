; Calls a Python function, and keeps what it raises. See faults.py.

declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyObject_Call(ptr, ptr, ptr)
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_NormalizeException(ptr, ptr, ptr)
declare i32 @PyException_SetTraceback(ptr, ptr)
declare i64 @PyThread_get_thread_ident()
declare ptr @PyLong_FromUnsignedLong(i64)
declare ptr @PyDict_SetDefault(ptr, ptr, ptr)
declare void @Py_DecRef(ptr)
declare void @minimlir.cancel()

; `%self` is a tuple of the function, and of a dictionary that has each thread's exception.
define ptr @minimlir.catch(ptr %self, ptr %arguments) {
  %type.at = alloca ptr
  %exception.at = alloca ptr
  %traceback.at = alloca ptr
  %function = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %result = call ptr @PyObject_Call(ptr %function, ptr %arguments, ptr null)
  %has_raised = icmp eq ptr %result, null
  br i1 %has_raised, label %fetch, label %done
done:
  ret ptr %result
fetch:
  call void @PyErr_Fetch(ptr %type.at, ptr %exception.at, ptr %traceback.at)
  call void @PyErr_NormalizeException(ptr %type.at, ptr %exception.at, ptr %traceback.at)
  %type = load ptr, ptr %type.at
  %exception = load ptr, ptr %exception.at
  %traceback = load ptr, ptr %traceback.at
  %has_traceback = icmp ne ptr %traceback, null
  br i1 %has_traceback, label %attach, label %keep
attach:
  call i32 @PyException_SetTraceback(ptr %exception, ptr %traceback)
  br label %keep
keep:
  %raised = call ptr @PyTuple_GetItem(ptr %self, i64 1)
  %ident = call i64 @PyThread_get_thread_ident()
  %thread = call ptr @PyLong_FromUnsignedLong(i64 %ident)
  call ptr @PyDict_SetDefault(ptr %raised, ptr %thread, ptr %exception)
  call void @Py_DecRef(ptr %thread)
  call void @Py_DecRef(ptr %type)
  call void @Py_DecRef(ptr %exception)
  call void @Py_DecRef(ptr %traceback)
  call void @minimlir.cancel()
  %zero = call ptr @PyLong_FromUnsignedLong(i64 0)
  ret ptr %zero
}
