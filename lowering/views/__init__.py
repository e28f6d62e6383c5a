"""Passes that move what a view or a layout does into the indices of the accesses."""
