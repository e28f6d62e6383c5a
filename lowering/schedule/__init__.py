"""A schedule is a list of steps, each a loop transformation with its operands, as data."""
