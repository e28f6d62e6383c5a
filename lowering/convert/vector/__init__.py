"""Reduces the vector dialect to a few primitive ops on rows, which are 1-D vectors."""
