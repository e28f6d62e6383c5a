"""What a machine is to the compiler, and what this one is."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
llvm.initialize_native_asmparser()


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    abi: str = ""

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


class Abilities(NamedTuple):
    """What `optimize` needs to know of a CPU."""

    vector_bits: int
    registers: int
    fma: bool


@cache
def host() -> Machine:
    features = llvm.get_host_cpu_features().flatten()
    return Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def abilities_of(machine: Machine) -> Abilities:
    """For x86, where CPUs differ in them, its `features` must be spelled out."""
    if not machine.is_x86:
        return Abilities(128, 32, fma=True)
    features = machine.features.split(",")
    bits = 512 if "+avx512f" in features else 256 if "+avx" in features else 128
    return Abilities(bits, 32 if bits == 512 else 16, "+fma" in features)
