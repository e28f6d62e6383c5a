"""Random transform scripts: MLIR's ops on graphs of linalg ops, and edits of our own schedules.

A step may decline, but one that is applied must keep the program's results.
"""

import re
from random import Random

import numpy as np
from kernel_calls import EXTENTS, TYPES, interpreted
from linalg_graphs import Graph
from loop_nests import SIDE, Divergent, Kernel

import minimlir
from minimlir.dialects.transform.own import STEPS
from minimlir.dialects.transform.patterns import PREFIX
from minimlir.ir import SymbolTable
from minimlir.ir.registry import OPS

from .oracle import Case, Fault

PASSES = "transform-interpreter", "test-transform-dialect-erase-schedule"
ANY = "!transform.any_op"
_OPTIONS = {"jam": "factor", "vectorize": "lanes", "interleave": "copies", "wavefront": "rows"}
_OPTIONS |= {"tile_time": "steps", "block": "depth", "block_solve": "size"}
_OPERANDS = {"fuse": 2, "coalesce": 2, "untile": 2, "permute": 2, "block": 4, "distribute": 3}
_OPERANDS |= {"block_solve": 2}


class EditedCase(Case):
    def check_with_small_extents(self):
        """Tells whether the script applied. Few of the oracle's own calls stay in these arrays."""
        before, after = minimlir.parse(self.text), minimlir.parse(self.text)
        try:
            minimlir.run_passes(after, ",".join(PASSES))
        except minimlir.Error:
            return False
        element = str(SymbolTable(before)["f"].function_type.inputs[0].element)
        scale = 1000 if element == "i32" else 0.7
        numbers = np.random.default_rng(0).uniform(-scale, scale, (3, SIDE, SIDE))
        for extents in Random(self.text).choice(EXTENTS), (2, 0, 3):
            outcomes = (
                interpreted(m, numbers.astype(TYPES[element]), extents) for m in (before, after)
            )
            if next(outcomes) != next(outcomes):
                raise Fault(f"an edited schedule changes a result\n{extents}\n{self.text}")
        return True


def edited_schedule(seed):
    """A kernel with its printed schedule, in which one or two steps are changed, dropped or new."""
    random = Random(seed)
    family = random.choice(Kernel.FAMILIES + Divergent.FAMILIES)
    module = minimlir.parse((Kernel if family in Kernel.FAMILIES else Divergent)(family, seed).text)
    minimlir.run_passes(module, "print-schedule{threads=false vector-bits=128 registers=8}")
    lines = str(module).split("\n")
    for edit in range(random.randint(1, 2)):
        starts = [n + 1 for n, line in enumerate(lines) if re.match(r" *\^bb0\(%(nest|fun)", line)]
        steps = [n for n, line in enumerate(lines) if re.search(r"minimlir\.(?!in |opt)", line)]
        at, choice = random.choice(steps or [0]), random.random()
        if steps and choice < 0.4:
            number = str(random.choice([0, 1, 2, 3, 4, 5, 8, 16]))
            lines[at] = re.sub(r"(?:(?<== )|(?<=\[))\d+", number, lines[at], count=1)
        elif steps and choice < 0.55 and " = transform" not in lines[at]:
            del lines[at]
        elif starts:
            lines.insert(random.choice(starts + steps), _new_step(random, f"%new{edit}_"))
            if random.random() < 0.7:  # The old steps seldom fit any more.
                lines = _cut_after(lines, f"%new{edit}_")
    return EditedCase("\n".join(lines), PASSES)


def _new_step(random, prefix):
    name, first = random.choice([*STEPS]), random.randrange(3)
    count = _OPERANDS.get(name, 1) + (name in ("pack", "permute", "tile")) * random.randrange(3)
    places = [("scf.for", first + n * random.choice([1, 1, 1, -1, 0])) for n in range(count)]
    if name in ("pack", "shrink"):
        places.insert(0, ("memref.load" if name == "pack" else "memref.alloc", random.randrange(3)))
        del places[1 if name == "shrink" else 9 :]
    if name == "distribute":
        places[1:] = [
            ("memref.store", first),
            (random.choice(["memref.store", "scf.for"]), first + 1),
        ]
    if name == "permute":
        random.shuffle(places)
    size = random.choice([1, 2, 2, 3, 4, 4, 8])
    options = f"{{{_OPTIONS[name]} = {size}}}" if name in _OPTIONS else ""
    options = f"{{sizes = {[size] * count}}}" if name == "tile" else options
    finds = [
        f'{prefix}{n} = transform.minimlir.find "{k}"[{at}]' for n, (k, at) in enumerate(places)
    ]
    handles = ", ".join(f"{prefix}{n}" for n in range(len(places)))
    return "\n".join([*finds, f"transform.minimlir.{name} {handles} {options}"])


def _cut_after(lines, mark):
    start = next(n for n, line in enumerate(lines) if mark in line) + 1
    end = next(
        n
        for n in range(start, len(lines))
        if lines[n].strip() == "}" and "{" not in lines[n - 2][-1:]
    )
    return lines[:start] + lines[end:]


def random_script(seed):
    """A graph with a script of a few steps, each on one of the ops that it could apply to."""
    random = Random(seed)
    steps = [_upstream_step(random) for _ in range(random.randint(1, 4))]
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY}) {{
        {"".join(steps)}
        transform.yield
      }}
    }}"""
    return Case(f"{Graph(seed).text(random.randint(1, 4))}\n{script}", PASSES)


def _upstream_step(random):
    sizes = random.choices([0, 1, 2, 2, 3, 4], k=random.randint(1, 3))
    loops, order = sum(map(bool, sizes)), random.sample(range(len(sizes)), len(sizes))
    widths = [random.choice([4, 6, 8]) for _ in sizes]
    sets = [name for name in OPS if name.startswith(PREFIX)]
    patterns = "\n".join(random.sample(sets, random.randint(1, 3)))
    linalg, loop, function = "interface{LinalgOp}", 'ops{["scf.for"]}', 'ops{["func.func"]}'
    tile, padded = (
        f"structured.tile_using_for %x tile_sizes {sizes}",
        f"padding_dimensions = {order}",
    )
    last = [0] * loops + [2]
    target, text, results = random.choice(
        [
            (linalg, tile, loops + 1),
            (linalg, f"{tile} interchange = {order}", loops + 1),
            ('ops{["tensor.pad"]}', tile, loops + 1),
            (linalg, f"structured.tile_using_forall %x tile_sizes {sizes}", 2),
            (linalg, f"structured.tile_using_forall %x num_threads {sizes}", 2),
            (linalg, f"structured.fuse %x tile_sizes {sizes}", loops + 1),
            (linalg, f"structured.tile_reduction_using_for %x by tile_sizes = {last}", 4),
            (linalg, f"structured.interchange %x iterator_interchange = {order}", 1),
            (linalg, "structured.generalize %x", 1),
            (linalg, f"structured.pad %x pad_to_multiple_of {widths} {{{padded}}}", 3),
            (linalg, "structured.vectorize %x", 0),
            (linalg, f"structured.vectorize %x vector_sizes {widths}", 0),
            (function, "structured.vectorize_children_and_apply_patterns %x", 1),
            (function, "structured.hoist_redundant_vector_transfers %x", 1),
            (function, f"apply_patterns to %x {{ {patterns} }}", 0),
            (function, f"apply_patterns to %x {{ {patterns} }}", 0),
            (loop, f"loop.unroll %x {{factor = {widths[0] // 2}}}", 0),
            (loop, "loop.unroll_and_jam %x {factor = 2}", 0),
            (loop, "loop.peel %x", 2),
            (loop, "loop.coalesce %x", 1),
            (loop, "loop.hoist_loop_invariant_subsets %x", 0),
            (loop, "apply_licm to %x", 0),
        ]
    )  # fmt: skip
    type = f"({ANY}) -> ({', '.join([ANY] * results)})" if results else ANY
    return f"""transform.sequence %root : {ANY} failures(suppress) {{ ^bb0(%top: {ANY}):
      %all = transform.structured.match {target} in %top : ({ANY}) -> {ANY}
      transform.foreach %all : {ANY} {{ ^bb1(%each: {ANY}):
        transform.sequence %each : {ANY} failures(suppress) {{ ^bb2(%x: {ANY}):
          {f"%made:{results} = " * bool(results)}transform.{text} : {type}
        }}
      }}
    }}
    """
