"""Passes that tidy a program of any dialect."""
