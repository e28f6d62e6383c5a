"""Run-time checks: what each op requires, and how that is tested cheaply."""
