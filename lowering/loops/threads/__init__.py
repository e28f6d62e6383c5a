"""`--outline-parallel-loops`: hands parallel loops to the JIT's pool of threads."""
