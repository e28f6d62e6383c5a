"""The machines that code can be made for ahead of time.

LLVM ends the process when a CPU is unknown or lacks what a program needs, so the code for a
named machine is made by a child: this file, run as a program.
"""

from __future__ import annotations

import pickle
import re
import subprocess
import sys

import llvmlite.binding as llvm

from minimlir.ir import Error

from .engine import Form, LLVMModules, generate
from .host import Abilities, Machine, abilities_of, host

# Descriptors are made of 64-bit words, and constants are laid out little-endian.
_ARCHITECTURES = {
    "x86_64": Machine("", "x86-64", ""),
    "aarch64": Machine("", "generic", ""),
    "arm64": Machine("", "generic", ""),
    "riscv64": Machine("", "generic-rv64", "+m,+a,+f,+d,+c", abi="lp64d"),
}
_PROBE = """
define void @probe(ptr %p) {
  %x = load <16 x float>, ptr %p
  %y = call <16 x float> @llvm.fmuladd(<16 x float> %x, <16 x float> %x, <16 x float> %x)
  store <16 x float> %y, ptr %p
  ret void
}
"""
_SIGNS = {b"zmm": "+avx512f", b"ymm": "+avx", b"vfmadd": "+fma"}


class Target:
    """The host's own CPU, unless a triple or a CPU is named."""

    def __init__(self, triple: str | None = None, cpu: str | None = None) -> None:
        self.is_host = not triple and cpu in (None, "", "native")
        self.machine = host() if self.is_host else _named(triple or host().triple, cpu)

    def abilities(self) -> Abilities:
        if self.is_host or not self.machine.is_x86:
            return abilities_of(self.machine)
        # llvmlite does not tell a named CPU's features, but its code shows them.
        code = self.generate(LLVMModules([_PROBE], ["probe"]), "asm")
        features = ",".join(feature for sign, feature in _SIGNS.items() if sign in code)
        return abilities_of(self.machine._replace(features=features))

    def generate(self, modules: LLVMModules, form: Form) -> bytes:
        if self.is_host:
            return generate(modules, self.machine, form)
        request = pickle.dumps((modules, self.machine, form))
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=request, capture_output=True
        )
        complaint = child.stderr.decode(errors="replace").partition("\n")[0]
        triple, cpu, *_ = self.machine
        if "not a recognized processor" in complaint or cpu == "help":
            raise Error(f"LLVM knows no CPU '{cpu}' for {triple}")
        if child.returncode:
            reason = complaint.removeprefix("LLVM ERROR: ") or "its code generator failed"
            raise Error(f"LLVM cannot compile this for {triple} ({cpu}): {reason}")
        return child.stdout


def _named(triple: str, cpu: str | None) -> Machine:
    architecture = triple.partition("-")[0]
    if architecture not in _ARCHITECTURES:
        raise Error(f"the target '{triple}' does not start with {' or '.join(_ARCHITECTURES)}")
    # A triple often leaves its vendor out, and LLVM would take the system for it.
    triple = re.sub(r"^(\w+)-(?=linux|windows|freebsd|darwin|macos)", r"\1-unknown-", triple)
    baseline = _ARCHITECTURES[architecture]
    return baseline._replace(triple=triple, cpu=cpu or baseline.cpu)


if __name__ == "__main__":
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        sys.stdout.buffer.write(generate(*pickle.load(sys.stdin.buffer)))
    except (Error, RuntimeError) as error:
        sys.exit(str(error))
