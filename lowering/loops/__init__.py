"""Loops: their canonical form, their transformations, upstream's passes on them, and threads."""
