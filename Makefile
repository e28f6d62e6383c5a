PYTHON ?= python3
BIN = .venv/bin

# The tests start the tools hundreds of times, which is slow if each must compile its modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint

run: .venv/ready
	$(BIN)/minimlir-run examples/hello.mlir

test: .venv/ready
	$(BIN)/pytest -n auto

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
