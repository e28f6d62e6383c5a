"""What the programs share: flags in LLVM's style, input, output, and ending cleanly."""

from __future__ import annotations

import argparse
import gc
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import NoReturn

from minimlir.ir import Attribute, Error, LocatedError, Op, limits, verify
from minimlir.ir.location import Source
from minimlir.ir.strings import to_bytes
from minimlir.ir.upstream import explanation
from minimlir.plugins import load_file
from minimlir.rewrite.passes import boolean
from minimlir.syntax.parser import parse_source

DIFFERS = 3
"""The exit status when a comparison finds a counterexample."""
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


class CommandLine(argparse.ArgumentParser):
    """Takes `FILE|-` and `--version`. A long flag may be written with one dash or two."""

    def __init__(self, name: str, description: str, inputs: Sequence[str] = ()) -> None:
        """`inputs` names the files, if it needs more than one."""
        usage = f"%(prog)s {' '.join(inputs).upper() or '[FILE|-]'} [flags]"
        super().__init__(name, usage, description, allow_abbrev=False)
        self._inputs = inputs or ["file"]
        for each in self._inputs:
            help = "an input; - is standard input"
            self.add_argument(each, nargs="?", default=None if inputs else "-", help=help)
        self.add_switch("--version", "print the version")
        self.add_switch("--allow-unregistered-dialect", "read the generic form of unknown dialects")
        self.add_argument("--load", type=load_file, metavar="FILE.py", help="import a plug-in")

    def add_switch(self, name: str, help: str, default: bool = False) -> None:
        """A flag that may also be written `--name=false`."""
        self.add_argument(name, nargs="?", type=boolean, default=default, metavar="0|1", help=help)

    def read(self, arguments: Sequence[str] | None = None) -> argparse.Namespace:
        words = sys.argv[1:] if arguments is None else arguments
        flags, extra = self.parse_known_intermixed_args([*self._spelled_out(iter(words))])
        if extra:
            most = "one input" if len(self._inputs) == 1 else f"{len(self._inputs)} inputs"
            last = getattr(flags, self._inputs[-1])
            raise Error(f"there can be only {most}, but '{extra[0]}' follows '{last}'")
        if flags.version:
            from importlib.metadata import version  # Slow to import.

            print(f"{self.prog} {version('minimlir')}, for the syntax of MLIR 22")
            self.exit()
        if not getattr(flags, self._inputs[-1]):
            raise Error(f"expected the files {' and '.join(self._inputs).upper()}")
        return flags

    def _spelled_out(self, words: Iterator[str]) -> Iterator[str]:
        """Each flag as one word, `--name=value`, so that argparse has nothing to guess.

        It would take `-only-pass` for `-o nly-pass`, and an unknown flag with a space for a file.
        """
        for word in words:
            if word == "--":
                yield from (re.sub("^-(?=.)", "./-", name) for name in words)
            elif word == "-" or not word.startswith("-"):
                yield word
            else:
                name, equals, value = word.partition("=")
                action = self._flag(name)
                if not equals and action.nargs is None and (rest := [*islice(words, 1)]):
                    equals, value = "=", rest[0]
                yield action.option_strings[-1] + ("=" if action.nargs == "?" else equals) + value

    def _flag(self, name: str) -> argparse.Action:
        known, bare = self._option_string_actions, name.removeprefix("-").removeprefix("-")
        if action := known.get(f"--{bare}") or known.get(f"-{bare}"):
            return action
        from minimlir.lowering.pipelines import PASSES

        if bare in PASSES:
            raise Error(f"unknown flag '{name}': it is a pass, which minimlir-opt runs")
        raise Error(f"unknown flag '{name}'{explanation('flags', f'--{bare}', known)}")

    def format_help(self) -> str:
        return re.sub(r"(  --[\w-]+) \[", r"\1[=", super().format_help())

    def error(self, message: str) -> NoReturn:
        raise Error(message)


def read_source(path: str) -> Source:
    """The text of a file, or of standard input for `-`."""
    if path == "-":
        return Source.decode(sys.stdin.buffer.read(), "<stdin>")
    return Source.decode(Path(path).read_bytes(), path)


def read_schedule(given: str) -> str | Op:
    return given if given in ("auto", "none") else read_module(given, False)


def read_module(path: str, allow_unregistered: bool = False) -> Op:
    """The verified program in a file."""
    module = parse_source(read_source(path), allow_unregistered=allow_unregistered)
    verify(module)
    return module


def write_output(path: str, content: str | bytes) -> None:
    """Write to a file, or to standard output for `-`. A failure leaves an old file as it was."""
    data = to_bytes(content) if isinstance(content, str) else content
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    elif os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe.
        Path(path).write_bytes(data)
    else:
        target = Path(path).resolve()
        draft = target.with_name(f".minimlir-{os.urandom(8).hex()}")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        except OSError as fault:
            raise Error(f"cannot write {path}: {fault.strerror}") from None
        finally:
            if os.path.exists(draft):
                draft.unlink()


def program(main: Callable[[], int]) -> Callable[[], int]:
    """Wrap a program's `main`, so that each way of failing ends in a message and a status."""

    @wraps(main)
    def guarded() -> int:
        gc.disable()  # IR is mostly live cycles: collecting finds little, at a fifth of the time.
        try:
            status = main()
            sys.stdout.flush()
            return status
        except LocatedError as error:
            print(error, file=sys.stderr)
        except Error as error:
            _complain(str(error))
        except MemoryError:
            _complain("out of memory")
        except RecursionError as fault:
            if not is_of_nested_attributes(fault):
                raise
            _complain(f"the nesting of types and attributes is over the limit of {limits.NESTING}")
        except KeyboardInterrupt:
            return _INTERRUPTED
        except OSError as fault:
            # Python flushes once more as it exits, and would report the same fault again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(fault, BrokenPipeError):
                return _PIPE_CLOSED
            _complain(f"{fault.filename}: {fault.strerror}" if fault.filename else str(fault))
        finally:
            gc.freeze()  # Or Python would free the IR, op by op, as it exits.
        return 1

    return guarded


def is_of_nested_attributes(fault: BaseException) -> bool:
    """Whether it has recursed through them, as when a deep alias is used deep inside another."""
    from traceback import walk_tb

    frames = [frame for frame, _ in walk_tb(fault.__traceback__)]
    holders = sum(any(isinstance(x, Attribute) for x in each.f_locals.values()) for each in frames)
    ours = sum(each.f_globals.get("__name__", "").startswith("minimlir.") for each in frames)
    return isinstance(fault, RecursionError) and min(holders, ours) > limits.NESTING


def _complain(message: str) -> None:
    print(f"{Path(sys.argv[0]).stem}: error: {message}", file=sys.stderr)
