PYTHON ?= python3
BIN = .venv/bin

# The tests start the tools hundreds of times, which is slow if each must compile its modules.
unexport PYTHONDONTWRITEBYTECODE

# The files of some tests, in whichever folders they are.
tests = $(foreach name,$(1),$(shell find tests -name test_$(name).py))

.PHONY: run test lint

run: .venv/for-use
	$(BIN)/minimlir-run examples/hello.mlir

test: .venv/for-development
	$(BIN)/pytest -n auto

# What meets our dependencies, with each at the lowest version that pyproject.toml allows.
.PHONY: test-lowest
test-lowest: build/lowest/installed
	build/lowest/bin/pytest $(call tests,$(MEET_DEPENDENCIES))

MEET_DEPENDENCIES = boundary cache dispatcher interop ir pickling results
PIN_LOWEST = import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	print(*(each.replace(">=", "==") for each in project["dependencies"]), sep="\n")

build/lowest/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(PYTHON) -c '$(PIN_LOWEST)' > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/pins.txt --editable . pytest ml_dtypes
	touch $@

# PyTorch's and JAX's arrays and models. They are large, so they have an environment of their own.
.PHONY: test-interop
test-interop: build/interop/installed
	build/interop/bin/python -c 'import iree.compiler, jax, torch, torch_mlir'  # Or else tests would skip.
	build/interop/bin/pytest tests/frontends
	build/interop/bin/pytest tests/jit/test_interop.py tests/test_benchmarks.py -k 'interop or models'

build/interop/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[interop]'
	touch $@

# The tests that execute code, on an emulated AArch64 machine. The quick part is for CI.
.PHONY: test-arm test-arm-quick
test-arm: ARM_TESTS = $(ARM_QUICK) $(ARM_REST)
test-arm-quick: ARM_TESTS = $(ARM_QUICK)
test-arm test-arm-quick: build/arm/installed
	build/arm/bin/pytest -n $(JOBS) --seeds=2 $(call tests,$(ARM_TESTS)) \
		$(addprefix --deselect=tests/,$(ARM_TOO_SLOW) $(ARM_FORKS_WITH_THREADS))

JOBS = auto
ARM_QUICK = arith boundary c_abi control_flow dispatcher externals interop llvm machines pickling \
	read_only results threads vector_ops
ARM_REST = affine ahead_of_time checked checked_loops copies guard interrupts lifetime linalg \
	loop_nests loop_programs programs run_tool runtime scalar_programs stack variants \
	vector_constants vector_math
# These use long double, which is software there, execute nothing, or repeat other pipelines' code.
ARM_TOO_SLOW = 'lowering/optimize/test_vector_math.py::test_error_is_within_two_ulp[f64' jit/test_ahead_of_time.py::test_named \
	dialects/test_linalg.py::test_output_is_upstreams 'dialects/test_linalg.py::test_ops_match_numpy[convert'
# qemu 7 itself aborts when the child of a process with threads starts one.
ARM_FORKS_WITH_THREADS = lowering/loops/test_threads.py::test_fork_during_a_job jit/test_guard.py::test_the_child_of_a_fork

build/arm/installed: pyproject.toml tests/set_up_arm.sh
	$(PYTHON) -m venv build/arm/host
	tests/set_up_arm.sh build/arm/host/bin/python build/arm
	touch $@

lint: .venv/for-development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/for-use: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/for-development: .venv/for-use
	$(BIN)/pip install --quiet --editable '.[test,bench,lint]'
	touch $@
