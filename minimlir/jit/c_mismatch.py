"""Where C's calling convention asks for more than LLVM does.

LLVM gives each member of a struct a register of its own. C packs it, or passes it in memory.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from minimlir.dialects import func, llvm
from minimlir.ir import FloatType, IntegerType, Op, Type, VectorType
from minimlir.ir.types import AnyMemRefType, ComplexType, ScalarType
from minimlir.lowering.emit.values import member_types
from minimlir.lowering.to_llvm.convention import Convention

from .c_abi import WANTS_C_INTERFACE
from .host import Machine

_F80 = FloatType("f80")
_AGGREGATE = llvm.StructType | llvm.ArrayType


def c_abi_mismatch(symbol: Op | None, machine: Machine, vector_bits: int) -> str | None:
    """For an external `func.func`: which value C would look for in another place, and a remedy."""
    if not isinstance(symbol, func.Func) or not symbol.body.is_empty:
        return None
    abi = _Abi(machine.triple, vector_bits)
    is_possible = Convention(symbol.function_type).is_possible  # If not, the lowering says why.
    if not (is_possible and (culprit := abi.first_difference(symbol))):
        return None
    remedy = "pass it in a memref"
    if not abi.first_difference(symbol, through_twin=True):
        remedy = f"declare it with 'attributes {{{WANTS_C_INTERFACE}}}', or {remedy}"
    return f"C on {abi.architecture} passes {culprit} differently from LLVM; {remedy}"


class _Abi:
    """The rules of System V for x86-64 and of AAPCS64. Elsewhere, only what all agree on."""

    def __init__(self, triple: str, vector_bits: int) -> None:
        self.architecture = triple.partition("-")[0]
        self.is_system_v = self.architecture == "x86_64" and "windows" not in triple
        self.is_arm = self.architecture in ("aarch64", "arm64")
        self.packs_structs = not (self.is_system_v or self.is_arm) and "windows" in triple
        self.vector_bits = vector_bits if self.is_system_v or self.is_arm else 0
        self.argument_registers = {"integer": 6 if self.is_system_v else 8, "float": 8}
        # LLVM returns a struct with more members than these through memory, as C does.
        self.result_registers = {"integer": 3, "float": 4}
        if not self.is_system_v:
            self.result_registers = dict.fromkeys(self.result_registers, 8 if self.is_arm else 2)

    def first_difference(self, function: func.Func, through_twin: bool = False) -> str | None:
        """The wrapper takes a complex number as its parts, and returns a struct by a pointer."""
        through_twin |= WANTS_C_INTERFACE in function.attrs
        convention = Convention(function.function_type, "llvm.bareptr" in function.attrs)
        result, used = convention.type.result, Counter[str]()
        if isinstance(result, _AGGREGATE):
            if through_twin and isinstance(result, llvm.StructType):
                used["integer"] += 1
            elif self.is_system_v and self._llvm_returns_in_memory(_leaves(result)):
                used["integer"] += 1  # The address to return it at.
            elif not self._agrees_on_result(function.function_type.results, _leaves(result)):
                return f"the result ({', '.join(map(str, function.function_type.results))})"
        elif not self._agrees_on_leaf(result):
            return f"the result {function.function_type.results[0]}"
        for type in function.function_type.inputs:
            if through_twin and isinstance(type, AnyMemRefType):
                used["integer"] += 1
                continue
            as_parts = through_twin and isinstance(type, ComplexType)
            for lowered in convention.argument_types(type):
                if not self._agrees_on_argument(lowered, as_parts, used):
                    return f"its {type}"
        return None

    def _agrees_on_argument(self, type: Type, as_parts: bool, used: Counter[str]) -> bool:
        """`used` counts the registers of each kind that the arguments have asked for."""
        leaves, before = _leaves(type), used.copy()
        for leaf in leaves:
            used[_register(leaf)] += 2 if leaf is IntegerType(128) else 1
        limits = {kind: self.argument_registers.get(kind, 0) for kind in map(_register, leaves)}
        in_registers = all(used[kind] <= limit for kind, limit in limits.items())
        on_stack = all(before[kind] >= limit for kind, limit in limits.items())
        if not isinstance(type, _AGGREGATE):
            is_short = isinstance(type, VectorType) and _bits(type) < 128
            return self._agrees_on_leaf(type) and (in_registers or not is_short)
        if as_parts:  # Nothing would extend small ones.
            return all(_register(leaf) != "integer" or _bits(leaf) >= 32 for leaf in leaves)
        if on_stack and all(_bits(leaf) in (64, _F80.width) for leaf in leaves):
            return self.is_system_v or (self.is_arm and self._has_a_register_each(leaves))
        return in_registers and self._has_a_register_each(leaves)

    def _agrees_on_result(self, types: Sequence[Type], leaves: Sequence[Type]) -> bool:
        if self.is_system_v and [*types] == [ComplexType(_F80)]:
            return True
        return self._has_a_register_each(leaves) or self._llvm_returns_in_memory(leaves)

    def _llvm_returns_in_memory(self, leaves: Sequence[Type]) -> bool:
        counts = Counter(map(_register, leaves))
        is_large = sum(map(_bits, leaves)) > 128  # C keeps a smaller struct in registers.
        return is_large and any(counts[kind] > n for kind, n in self.result_registers.items())

    def _has_a_register_each(self, leaves: Sequence[Type]) -> bool:
        """Whether C puts each member of a struct in its own register, of the member's kind."""
        if self.packs_structs or not all(map(self._agrees_on_leaf, leaves)):
            return False
        kinds, widths = {*map(_register, leaves)}, [*map(_bits, leaves)]
        if self.is_arm and "float" in kinds:
            return len({*leaves}) == 1 and len(leaves) <= 4
        return "x87" not in kinds and (len(leaves) <= 1 or (len(leaves) == 2 and max(widths) == 64))

    def _agrees_on_leaf(self, type: Type) -> bool:
        if isinstance(type, VectorType):
            has_lanes = type.static_shape[0] > 1 and _bits(type.element) in (8, 16, 32, 64)
            return has_lanes and 64 <= _bits(type) <= self.vector_bits
        return _bits(type) <= 128


def _leaves(type: Type) -> list[Type]:
    if isinstance(type, _AGGREGATE):
        return [leaf for member in member_types(type) for leaf in _leaves(member)]
    return [type]


def _register(leaf: Type) -> str:
    if leaf is _F80:
        return "x87"
    return "float" if isinstance(leaf, FloatType | VectorType) else "integer"


def _bits(leaf: Type) -> int:
    """A vector is padded to a power of two."""
    if isinstance(leaf, VectorType):
        return _bits(leaf.element) << (leaf.static_shape[0] - 1).bit_length()
    return leaf.width if isinstance(leaf, ScalarType) else 64
