"""Gives tensors buffers, and frees each buffer after its last use."""
