"""What to do for speed on a given machine."""
