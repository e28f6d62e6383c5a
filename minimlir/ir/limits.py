"""The sizes past which input is refused. docs/limits.md lists them."""

from .diagnostics import Invalid

REGION_DEPTH = 2_000
NESTING = 100
EXPRESSION_DEPTH = 10_000
RANK = 256
INTEGER_WIDTH = 8_192
LITERAL_LENGTH = 4_000
RESULTS = 65_536
VECTOR_ROWS = 262_144
EXPANSION = 200_000_000
ALIGNMENT = 2**30  # The masked intrinsics hold theirs in an i32.
MEMBERS = 2**24  # Of a constant that is short in MLIR, and spelled out in LLVM IR.
# Past these, LLVM's code generator aborts.
LANES = 32_768
PARTS = 65_535
ADDRESS_SPACE = 255  # On x86 the next are segments and short pointers.


def within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Invalid(f"{what} is over the limit of {limit}")
