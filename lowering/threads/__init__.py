"""`--outline-parallel-loops`: hands parallel loops to the JIT's pool of threads."""

from .outline import outline_parallel

__all__ = ["outline_parallel"]
