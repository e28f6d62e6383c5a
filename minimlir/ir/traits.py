"""Facts about an op that generic code relies on. They combine with `|`.

These are plain ints because they are tested on every op in every pass, and enums are slow.
"""

NO_EFFECTS = 1 << 0
"""It touches no memory beyond what its operands and results declare."""
SPECULATABLE = 1 << 1
"""It cannot trap, so it may run where the program would not have run it."""
PURE = NO_EFFECTS | SPECULATABLE
NESTED_EFFECTS = 1 << 2
"""It also has the effects of the ops inside it, and no others."""
TERMINATOR = 1 << 3
COMMUTATIVE = 1 << 4
CONSTANT = 1 << 5
ISOLATED = 1 << 6
"""Its regions use no value from outside."""
SYMBOL = 1 << 7
SYMBOL_TABLE = 1 << 8
GRAPH = 1 << 9
"""Its regions are unordered: they need no terminator, and a use may come before its definition."""
ALLOCATION_SCOPE = 1 << 10
"""Stack memory taken inside it is given back when it ends."""
AFFINE_SCOPE = 1 << 11
ELEMENTWISE = 1 << 12
"""On vectors, it does to each element what it does to a scalar."""
UNREGISTERED = 1 << 13
LOOP = 1 << 14
"""It runs its regions any number of times, so unchanging work may move out of them."""

ALIAS = 1 << 15
"""Each memref result refers to the memory of the operand in the same position."""
REBASES = 1 << 16
"""As an alias, it may reach elements of the buffer that its operand does not have."""
SHAPE_ONLY = 1 << 17
"""It uses no element of its operands, and does not keep them."""

# What an op does to the buffer that an operand or a result refers to.
READ, WRITE, ALLOCATE, FREE = 1, 2, 4, 8
