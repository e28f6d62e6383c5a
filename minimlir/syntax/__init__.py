"""MLIR text: the parser, the printer, and the op formats that both follow."""
