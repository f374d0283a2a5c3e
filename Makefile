PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint schema bench constraints

run: .venv/run.stamp
ifdef CATALOG
	$(BIN)/kernelgraph import "$(CATALOG)"
	exec $(BIN)/kernelgraph serve --port $(PORT)
else
	exec $(BIN)/kernelgraph serve --demo --port $(PORT)
endif

test: lint
	node=$$(tests/tools.sh) && PATH="$$PATH:$$node" $(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/run.stamp
	$(BIN)/kernelgraph schema > schema.graphql

bench: .venv/dev.stamp
	$(BIN)/python -m bench "$(CATALOG)" $(ROWS)

constraints: .venv/dev.stamp
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/run.stamp
