"""A plug-in with an op on tensors, which bufferizes in place.

minimlir-opt --load tensor_plugin.py tensor_plugin.mlir --one-shot-bufferize
minimlir-run --load tensor_plugin.py tensor_plugin.mlir
"""

from minimlir.dialects import arith, memref, scf
from minimlir.extend import F32, PURE, Builder, TensorType, Update, Value, operand, result, same_as


class RunningSum(Update, name="scan.sum", traits=PURE):
    """The running sums of `source`. The last operand is the result's destination."""

    source: Value = operand(TensorType((4,), F32))
    dest: Value = operand(same_as("source"))
    out: Value = result(same_as("dest"))
    syntax = "$source `into` $dest attr-dict"

    def reads_operand(self, position: int) -> bool:
        return position == 0  # So the destination's old elements are never copied.

    def is_elementwise(self, read: int, written: int) -> bool:
        return True  # So the source may be the destination.

    def bufferize(self, b: Builder) -> None:
        def body(i: Value, total: Value) -> Value:
            total = b.emit(arith.AddF(total, b.emit(memref.Load(self.source, [i]))))
            b.add(memref.Store(total, self.dest, [i]))
            return total

        scf.build_for(b, b.constant(0), b.constant(4), b.constant(1), [b.constant(0.0, F32)], body)
