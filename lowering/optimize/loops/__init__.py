"""Which transformations to apply to each loop nest."""
