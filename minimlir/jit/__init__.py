"""Compiles a module to machine code in this process, and calls it on NumPy arrays."""
