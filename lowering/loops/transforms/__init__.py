"""Transformations of `scf.for` and `affine.for` nests, with no opinion on when they pay.

If one could change what the program does, it raises `Forbidden` with the reason, and has then
changed nothing. Affine ops stay affine.
"""
