"""`--test-memref-stride-calculation`: prints what each allocation's type says of its layout."""

from __future__ import annotations

from minimlir.dialects import func, memref
from minimlir.ir import Op
from minimlir.ir.diagnostics import listed


def report_strides(root: Op) -> None:
    """Print the offset and strides of each allocation."""
    for function in root.find(func.Func):
        print(f"Testing: {function.sym_name}")
        for alloc in function.find(memref.Alloc):
            type = alloc.out.type
            if layout := type.strided:
                print(f"MemRefType offset: {layout.offset} strides: {listed(layout.strides)}")
            else:
                print(f"MemRefType {type} cannot be converted to strided form")
