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


def within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Invalid(f"{what} is over the limit of {limit}")
