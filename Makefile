# Each target builds the environment that it needs.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
DATA ?= ../shared/data

.PHONY: demo test lint bench-env bench

demo: $(VENV)/.installed
	$(VENV)/bin/pmt demo

# The tests' tensors are too small to share among cores, so each core takes whole tests.
test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench-env: $(PEERS)/.installed

bench: bench-env
	$(PEERS)/bin/python -m benchmarks.accuracy $(DATA)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/bin/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

$(PEERS)/.installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q -c constraints.txt -e . -r benchmarks/requirements.txt
	touch $@
