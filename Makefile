PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PYTEST := $(BIN)/pytest
PARALLEL := --numprocesses 3 --dist loadgroup

# Without a cache of bytecode, each process would compile the tests or an old release again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run quick test compiled lint schema bench constraints

run: .venv/run.stamp
ifdef CATALOG
	$(BIN)/kernelgraph import "$(CATALOG)"
	exec $(BIN)/kernelgraph serve --port $(PORT)
else
	exec $(BIN)/kernelgraph serve --demo --port $(PORT)
endif

quick: lint compiled
	$(PYTEST) $(PARALLEL) --fuzz 60 -m "not (cluster or browser or install or bulk)"

# Some tests depend on the timing of an election or a ping, so each of those gets a core.
test: lint compiled
	tools=$$(tests/tools.sh) && PATH="$$PATH:$$tools" $(PYTEST) $(PARALLEL) -m "not serial"
	$(PYTEST) --numprocesses 2 --dist loadgroup -m serial

# Tests start many processes, and with PYTHONDONTWRITEBYTECODE set each would compile all of this.
compiled: .venv/dev.stamp
	$(BIN)/python -m compileall -q kernelgraph/ db graph resolvers bench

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
