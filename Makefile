PYTHON ?= python3
BIN := .venv/bin
PACKAGES := cli client config crc daemon files judges monitor

.PHONY: test quick demo lint docs env pins

# One thread to a worker: torch's threads spin while they wait for a core that the other worker holds.
# Bytecode is kept, or each process that a test starts would compile the project anew.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test: env
	$(PYTEST)

quick: env
	$(PYTEST) -m 'not slow'

demo: env
	$(BIN)/mc3d demo

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python docs/generate.py --check
	$(BIN)/python deploy/grafana/generate.py --check

docs: env
	$(BIN)/python docs/generate.py
	$(BIN)/python deploy/grafana/generate.py

env: .venv/.installed

# The links show mypy and editors the packages under the name that they install as.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --constraint constraints.txt --editable '.[dev]'
	mkdir -p .venv/typing/mc3d
	for package in $(PACKAGES); do ln -sfn ../../../$$package .venv/typing/mc3d/$$package; done
	touch $@

# Resolves every version anew.
pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
