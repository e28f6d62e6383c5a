"""Python values as the bytes that compiled code takes, and back. Nothing here runs any code."""
