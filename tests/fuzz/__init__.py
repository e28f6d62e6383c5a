"""A fuzzer for the parser, the verifier, the passes and the way into LLVM.

From `tests/`, run `python -m fuzz --help`, or `python -m fuzz.guided` with atheris installed.
"""
