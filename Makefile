PYTHON ?= python3
BIN = .venv/bin

# The tests start the tools hundreds of times, which is slow if each must compile its modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint

run: .venv/for-use
	$(BIN)/minimlir-run examples/hello.mlir

test: .venv/for-development
	$(BIN)/pytest -n auto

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
