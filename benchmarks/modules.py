"""Modules of any size, in the shapes that strain a front end. Each takes a number of ops."""

import random


def _kernel(name, pick):
    """Sums a tile of a matrix through two views, with arithmetic that differs in each kernel."""
    real = pick.choice(["f32", "f64"])
    rows, columns = pick.choice([64, 96, 128, 256, 512]), pick.choice([64, 128, 192, 256, 1024])
    height, width = pick.choice([4, 8, 16, 32]), pick.choice([4, 8, 16, 32])
    matrix, dynamic = f"memref<{rows}x{columns}x{real}>", f"memref<?x?x{real}>"
    tile = f"memref<{height}x{width}x{real}, strided<[{columns}, 1], offset: ?>>"
    window = f"memref<{height}x{width}x{real}, strided<[?, ?], offset: ?>>"
    values, steps = ["%a", "%b", "%k", "%inner"], []
    for step in range(pick.randint(4, 14)):
        op = pick.choice(["addf", "mulf", "subf", "divf"])
        steps.append(f"%{step} = arith.{op} {values[-1]}, {pick.choice(values)} : {real}")
        values.append(f"%{step}")
    arithmetic = "\n      ".join(steps)
    return f"""\
func.func @{name}(%A: {matrix}, %B: {dynamic}, %x: index, %y: index, %s: {real}) -> {real} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = arith.constant {height} : index
  %w = arith.constant {width} : index
  %k = arith.constant {pick.uniform(0, 9):e} : {real}
  %tile = memref.subview %A[%x, %y] [{height}, {width}] [1, 1] : {matrix} to {tile}
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %B : {dynamic} \
-> memref<{real}>, index, index, index, index, index
  %skip = arith.muli %x, %strides#0 : index
  %start = arith.addi %skip, %offset : index
  %window = memref.reinterpret_cast %base to offset: [%start], sizes: [{height}, {width}], \
strides: [%strides#0, %strides#1] : memref<{real}> to {window}
  %sum = scf.for %i = %c0 to %h step %c1 iter_args(%outer = %s) -> ({real}) {{
    %row = scf.for %j = %c0 to %w step %c1 iter_args(%inner = %outer) -> ({real}) {{
      %a = memref.load %tile[%i, %j] : {tile}
      %b = memref.load %window[%i, %j] : {window}
      {arithmetic}
      %inside = arith.cmpi slt, %j, %sizes#1 : index
      %chosen = arith.select %inside, {values[-1]}, %a : {real}
      memref.store %chosen, %window[%i, %j] : {window}
      scf.yield %chosen : {real}
    }}
    scf.yield %row : {real}
  }}
  scf.for %i = %c0 to %h step %c1 {{
    %whole = arith.index_cast %i : index to i32
    %real = arith.sitofp %whole : i32 to {real}
    memref.store %real, %tile[%i, %c0] : {tile}
    scf.yield
  }}
  return %sum : {real}
}}
"""


def many_functions(size):
    pick, functions = random.Random(1), []
    while size > 0:
        functions.append(_kernel(f"kernel_{len(functions)}", pick))
        size -= sum(line.strip() != "}" for line in functions[-1].splitlines())
    return "".join(functions)


def _function(lines, returned):
    head = "func.func @f(%v0: i32, %x: i32, %c: i1, %m: memref<i32>) -> i32 {"
    return "\n".join([head, *lines, f"return {returned} : i32", "}", ""])


def one_long_block(size):
    ops = "addi", "muli", "xori"
    lines = (f"%v{i + 1} = arith.{ops[i % 3]} %v{i}, %x : i32" for i in range(size))
    return _function(lines, f"%v{size}")


def many_blocks(size):
    lines = (
        f"%w{i} = arith.muli %v{i}, %x : i32\n"
        f"cf.cond_br %c, ^next{i}(%w{i} : i32), ^exit(%v{i} : i32)\n^next{i}(%v{i + 1}: i32):"
        for i in range(size // 2)
    )
    return _function([*lines, "cf.br ^exit(%x : i32)", "^exit(%last: i32):"], "%last")


def many_uses(size):
    lines = (
        f"%w{i} = arith.muli %x, %x : i32\nmemref.store %w{i}, %m[] : memref<i32>"
        for i in range(size // 2)
    )
    return _function(lines, "%x")


SHAPES = many_functions, one_long_block, many_blocks, many_uses
