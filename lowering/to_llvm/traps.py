"""Makes a fault, which the JIT raises, of what would otherwise kill the process."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import I1, Op, SymbolTable, Value, VectorType
from minimlir.ir.types import bit_width, element_type
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .interface import Fault

_rules = Patterns()
_DIVISIONS = llvm.SDiv, llvm.SRem, llvm.UDiv, llvm.URem


def trap_faults(root: Op, *, faults: list[Fault]) -> None:
    """Trap each division that has no quotient, and each call of C's `abort`."""
    abort = SymbolTable(root).get("abort")
    is_cs = isinstance(abort, llvm.Func) and abort.body.is_empty
    ops = root.walk()
    trapped: set[Op] = {
        op for op in ops if isinstance(op, _DIVISIONS) and (op.rhs.as_int or 0) <= 0
    }
    trapped |= {op for op in ops if is_cs and isinstance(op, llvm.Call) and op.callee == "abort"}
    if trapped:
        Lowering(_rules, faults=faults).run(root, {*ops} - trapped)


@_rules.on(llvm.Call)
def trap_abort(op: llvm.Call, c: Lowering) -> Lowered:
    if op.results:
        return None
    c.fail("the program called abort")
    return []


@_rules.on(*_DIVISIONS)
def trap_division(op: Op, c: Lowering) -> Lowered:
    """The test costs little beside the division, and LLVM takes it out of a loop if it can."""
    lhs, rhs = op.operands

    def differs(value: Value, number: int) -> Value:
        return c.emit(llvm.ICmp("ne", value, c.constant(number, value.type)))

    def require(holds: Value, message: str) -> None:
        if isinstance(holds.type, VectorType):
            holds = c.intrinsic("vector.reduce.and", holds, returns=I1)
        c.require(holds, message)

    if c.can_branch:
        require(differs(rhs, 0), "integer division by zero")
        if isinstance(op, llvm.SDiv | llvm.SRem):
            lowest = -(2 ** bit_width(lhs.type) // 2)
            message = f"division of the lowest {element_type(lhs.type)} by -1 overflows"
            require(c.emit(llvm.Or(differs(rhs, -1), differs(lhs, lowest))), message)
    return None
