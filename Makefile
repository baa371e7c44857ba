PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PACKAGES := cli api dashboard service worker tracker toolchains reports compiler corpus migrations support

.PHONY: demo test lint typecheck reference benchmark

demo: $(VENV)/installed
	$(BIN)/shaderdelta demo $(ARGS)

# The tests start thousands of processes, which would each compile the source again if Python kept no bytecode.
test: $(VENV)/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --no-loadscope-reorder $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

benchmark: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/installed
	$(BIN)/python docs/generate.py

# mypy cannot follow the package-dir mapping, so it gets a tree of links with the installed shape.
typecheck: $(VENV)/installed-dev
	mkdir -p build/typing/shaderdelta
	for package in $(PACKAGES); do ln -sfn ../../../$$package build/typing/shaderdelta/$$package; done
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p shaderdelta

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/installed
