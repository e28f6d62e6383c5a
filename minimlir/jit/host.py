"""What a machine is to the compiler, and what this one is."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

from minimlir.lowering.optimize.target import Target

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
    l1_bytes: int = Target().l1_bytes
    l2_bytes: int = Target().l2_bytes
    l3_bytes: int = Target().l3_bytes


@cache
def host() -> Machine:
    features = llvm.get_host_cpu_features().flatten()
    return Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


@cache
def _cache_sizes() -> dict[str, int]:
    """The sizes of the first core's data caches, as far as Linux tells them."""
    sizes = {}
    for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        with suppress(OSError):
            level, kind, size = (
                (folder / x).read_text().strip() for x in ("level", "type", "size")
            )
            if kind != "Instruction" and level in "123" and size != "0K":
                sizes[f"l{level}_bytes"] = int(size.removesuffix("K")) << 10
    return sizes


def abilities_of(machine: Machine) -> Abilities:
    """For x86, where CPUs differ in them, its `features` must be spelled out."""
    caches = _cache_sizes() if machine == host() else {}
    if not machine.is_x86:
        return Abilities(128, 32, fma=True, **caches)
    features = machine.features.split(",")
    bits = 512 if "+avx512f" in features else 256 if "+avx" in features else 128
    return Abilities(bits, 32 if bits == 512 else 16, "+fma" in features, **caches)
