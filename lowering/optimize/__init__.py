"""What is decided for speed: the target, one cost model, and the planners."""
