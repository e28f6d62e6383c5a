"""A fuzzer for the parser, the verifier, the passes, the way into LLVM and the code that results.

From `tests/`, run `python -m fuzz --help`, or `python -m fuzz.guided` with atheris installed.
"""
