"""Brings every spelling of a loop to one: `scf.for` over an index, with linear subscripts."""
