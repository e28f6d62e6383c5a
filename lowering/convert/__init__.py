"""Passes that rewrite an op as simpler ones."""
