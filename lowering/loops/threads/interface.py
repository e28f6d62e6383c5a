"""What outlined loops ask of the runtime. jit/runtime/threads.ll is the other side."""

PARALLEL_FOR = "minimlir.parallel_for"
"""`(task, context, count, work, threads) -> chunks` cuts `range(count)` into chunks, in order.

It calls `task(context, begin, end, chunk)` for each, and returns when all have ended.
"""
THREAD_COUNT = "minimlir.thread_count"
"""An `i64`. It is imported, so that the same code serves for any number of threads."""
MAX_CHUNKS = 256
