"""Our LLVM IR is that of LLVM 22. This adapts it to LLVM 20, which llvmlite 0.47 has."""

from __future__ import annotations

import re

from llvmlite.binding import llvm_version_info

_MASKED = re.compile(
    r'(?m)^(  [^"\n]*@llvm\.masked\.(?:load|store|gather|scatter)\(.*?)'
    r' align (\d+) (@"[^"]*"|[^,]+),'
)
_LIFETIME = re.compile(r"(?m)^(  call void @llvm\.lifetime\.\w+\()")
_WITH_ERRNO = re.compile(r'("[^"]*")| memory\([\w:, ]*errnomem[\w:, ]*\)')
_SHUFFLE = re.compile(
    r"(?m)^  (%[\w.]+) = shufflevector (<(\d+) x (\w+)> %[\w.]+), \2, (<\d+ x i32> .*)"
)


def for_this_llvm(text: str) -> str:
    if llvm_version_info >= (22,):
        return text
    # A masked access has its alignment as an argument.
    text = _MASKED.sub(r"\1 \3, i32 \2,", text)
    # A lifetime marker has a size, of which -1 is the whole object.
    text = _LIFETIME.sub(r"\1i64 -1, ", text)
    # It cannot say what a function does to `errno`, so it is told nothing of its memory.
    text = _WITH_ERRNO.sub(r"\1", text)
    return _SHUFFLE.sub(_widened, text)


def _widened(match: re.Match[str]) -> str:
    """On x86 it aborts on taking a part of a vector whose lanes are not a power of two."""
    result, source, count, element, mask = match.groups()
    lanes, wide = int(count), 1 << (int(count) - 1).bit_length()
    if lanes == wide or any(int(n) >= lanes for n in re.findall(r"i32 (\d+)", mask)):
        return match[0]
    picks = ", ".join(f"i32 {n if n < lanes else 'poison'}" for n in range(wide))
    padded = f"<{wide} x {element}> {result}.frozen"
    return (
        f"  {result}.wide = shufflevector {source}, {source}, <{wide} x i32> <{picks}>\n"
        f"  {result}.frozen = freeze <{wide} x {element}> {result}.wide\n"
        f"  {result} = shufflevector {padded}, {padded}, {mask}"
    )
