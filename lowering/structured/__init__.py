"""Rewrites of linalg and tensor ops."""
