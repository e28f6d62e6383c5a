"""Delta debugging: tries each reduction on all its candidates, then on halves, and so on."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.ir import Error, Op, verify
from minimlir.ir.location import Source
from minimlir.ir.traits import CONSTANT
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import print_op

from .editor import Editor
from .reductions import REDUCTIONS, SIMPLIFICATIONS, Reduction, integers_in, with_integer


class Reducer:
    """`text` is the smallest program so far. Only valid programs are ever tested."""

    def __init__(
        self, module: Op, is_interesting: Callable[[str], bool], report: Callable[[str], None]
    ) -> None:
        self._module, self.text = module, f"{print_op(module)}\n"
        self._is_interesting, self._report = is_interesting, report
        self._tried = {self.text}

    @property
    def progress(self) -> str:
        return f"{len(self._module.walk())} ops after {len(self._tried)} tests"

    def run(self) -> str:
        """Goes on until no single edit helps."""
        old = None
        while old != self.text:
            while old != self.text:
                old = self.text
                for reduction in REDUCTIONS:
                    self._bisect(reduction)
            for reduction in SIMPLIFICATIONS:
                self._bisect(reduction)
            self._shrink_integers()
        return self.text

    def _bisect(self, reduction: Reduction) -> None:
        """From the end of the list, since the positions before an edit stay as they were."""
        size = len(reduction.candidates(self._module))
        while size:
            end = len(reduction.candidates(self._module))
            while end > 0:
                self._attempt(reduction, slice(max(0, end - size), end))
                end = min(end - size, len(reduction.candidates(self._module)))
            size = min(size, len(reduction.candidates(self._module)))
            size = (size + 1) // 2 if size > 1 else 0

    def _attempt(self, reduction: Reduction, part: slice) -> None:
        editor = Editor(module := self._module.clone(), reduction.widens_signatures)
        try:
            reduction.apply(editor, reduction.candidates(module)[part])
            editor.update_signatures()
            verify(module)
        except Error:
            return
        self._offer(print_op(module))

    def _shrink_integers(self) -> None:
        for number in integers_in(self.text):
            while number > 1:
                smaller = (n for n in (1, 2, number // 2) if n < number)
                taken = (n for n in smaller if self._offer(with_integer(self.text, number, n)))
                number = next(taken, 0)

    def _offer(self, text: str) -> bool:
        """Takes the program if it is valid, smaller and still interesting."""
        try:
            verify(module := parse_source(Source(text), allow_unregistered=True))
        except Error:
            return False
        text = f"{print_op(module)}\n"
        if text in self._tried or _size(module, text) >= _size(self._module, self.text):
            return False
        self._tried.add(text)
        if not self._is_interesting(text):
            return False
        has_fewer_ops = len(module.walk()) < len(self._module.walk())
        self._module, self.text = module, text
        if has_fewer_ops:
            self._report(self.progress)
        return True


def _size(module: Op, text: str) -> tuple[int, int, int, str]:
    """A well-founded order, so the search ends."""
    ops = module.walk()
    return len(ops), sum(not op.traits & CONSTANT for op in ops), len(text), text
