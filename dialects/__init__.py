"""The built-in dialects, one module or package each."""
