"""Lowers what frameworks export, StableHLO and `tm_tensor`, to linalg, tensor and scf."""
