"""Loop optimisation: passes on `scf.for` nests that share one dependence analysis."""
