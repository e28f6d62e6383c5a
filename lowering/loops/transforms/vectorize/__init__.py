"""Vectorises a loop."""
