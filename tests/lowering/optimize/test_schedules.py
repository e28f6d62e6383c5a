"""What the planners decide for familiar nests."""

import pytest

import minimlir
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import Pipeline, PipelineError, options_of

SQUARE = "memref<?x?xf32> {llvm.noalias}"
PRODUCT = f"""func.func @f(%a: {SQUARE}, %b: {SQUARE}, %c: {SQUARE}, %n: index) {{
  affine.for %i = 0 to %n {{ affine.for %j = 0 to %n {{ affine.for %k = 0 to %n {{
    %x = affine.load %a[%i, %k] : memref<?x?xf32>
    %y = affine.load %b[%k, %j] : memref<?x?xf32>
    %old = affine.load %c[%i, %j] : memref<?x?xf32>
    %term = arith.mulf %x, %y : f32
    %new = arith.addf %old, %term : f32
    affine.store %new, %c[%i, %j] : memref<?x?xf32>
  }} }} }}
  return
}}"""


def canonical(text):
    module = minimlir.parse(text)
    for name in "lower-affine", "tidy", "if-convert":
        pipelines.run(name, module)
    return module


def schedule_of(text, **target):
    pipelines.run("schedule-loops", canonical(text), schedules=(found := []), **target)
    (schedule,) = found
    return schedule


def over_a_square(loops, source, target="%y[%i, %j]", side="?"):
    type = f"memref<{side}x{side}xf32>"
    stop = "%n" if side == "?" else side - 1
    headers = " ".join(f"affine.for %{index} = 1 to {stop} {{" for index in loops)
    return f"""func.func @f(%x: {type} {{llvm.noalias}}, %y: {type}, %n: index) {{ {headers}
      %v = affine.load {source} : {type}
      %w = arith.negf %v : f32
      affine.store %w, {target} : {type}
    }} }} return }}"""


def test_a_product_gets_packed_panels_and_a_register_tile():
    assert str(schedule_of(PRODUCT)).splitlines() == [
        "permute(%j, %i, %k)",
        "hoist()",
        "promote(%k)",
        "%j.tile = tile(%j, sizes=[16])",
        "permute(%i, %j)",
        "block(%j.tile, %i, %j, %k, depth=4096)",
        "pack(%b, %i, %k, %j)",
        "hoist()",
        "vectorize(%j, lanes=16, tail=8)",
        "interleave(%i, copies=6)",
        "parallelize(%j.tile, %i.1)",
    ]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ({"vector_bits": 512, "registers": 32}, ["sizes=[64]", "lanes=64", "depth=1024"]),
        ({"vector_bits": 128, "registers": 8}, ["sizes=[4]", "lanes=4", "copies=5"]),
        ({"l2_bytes": 128 << 10}, ["depth=1024"]),
    ],
)
def test_tiles_follow_the_target(target, expected):
    text = str(schedule_of(PRODUCT, **target))
    assert [each for each in expected if each not in text] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (over_a_square("ij", "%x[%i, %j]"), "vectorize parallelize"),
        (over_a_square("ji", "%x[%i, %j]"), "permute vectorize parallelize"),
        (over_a_square("ij", "%x[%j, %i]"), "tile pack vectorize parallelize"),
        (over_a_square("ij", "%y[%i - 1, %j]"), "vectorize parallelize"),
        (over_a_square("ji", "%y[%i + 1, %j - 1]"), "parallelize"),
        (over_a_square("ij", "%x[%i, %j]", side=4), "unroll unroll"),
    ],
)
def test_the_steps_for_an_elementwise_nest(text, expected):
    steps = [step.name for step in schedule_of(text).steps if step.operands]
    assert steps == expected.split()


def test_a_misspelt_option_is_an_error():
    with pytest.raises(PipelineError, match="no option 'thread'"):
        pipelines.run("optimize", minimlir.parse(PRODUCT), thread=False)
    with pytest.raises(PipelineError, match="tests an option that its pipeline lacks"):
        Pipeline("cse if thread", threads=True)


def test_some_step_reads_each_option_of_each_pipeline():
    def read_by(function):
        if not isinstance(function, Pipeline):
            return {*options_of(function)}
        words = [step.replace("{", " ").split() for step in function.steps]
        inner = (read_by(pipelines.STEPS[step[0]].load()) for step in words)
        return {step[-1] for step in words if "if" in step}.union(*inner)

    for name, entry in pipelines.STEPS.items():
        if isinstance(entry.function, Pipeline):
            # Bufferization is given all of a machine's abilities, and needs no fused products.
            assert entry.function.options.keys() - read_by(entry.function) <= {"fma"}, name
