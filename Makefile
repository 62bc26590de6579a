# `make` runs the study and `make test` the tests. Both set up .venv first: see docs/running.md.
PYTHON ?= python3
CORES ?= 4
BIN := .venv/bin

.PHONY: all test test-all coverage lint bench schema pins record install install-dev
all: install
	$(BIN)/snakemake --cores $(CORES)

# The tests start hundreds of Python processes, which must not each compile the source again.
# A third worker keeps two cores busy while another waits for a process or a download.
TEST_ENV := PYTHONDONTWRITEBYTECODE= OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1
PYTEST := -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(TESTS)

test: install-dev
	$(TEST_ENV) $(BIN)/python $(PYTEST) -m "not slow"

test-all: install-dev
	$(TEST_ENV) $(BIN)/python $(PYTEST)

coverage: install-dev
	$(BIN)/coverage erase
	$(TEST_ENV) $(BIN)/coverage run $(PYTEST)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=src $(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	PATH="$$PWD/$(BIN):$$PATH" snakefmt --check Snakefile workflow

bench: export OMP_WAIT_POLICY ?= passive
bench: install-dev
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/python_api.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/rerun.py
	$(BIN)/python benchmarks/sets.py
	$(BIN)/python benchmarks/account_speed.py

schema: install
	$(BIN)/python scripts/generate.py

# This does not depend on install-dev, which fails while the pins contradict pyproject.toml.
pins: $(BIN)/uv
	$(BIN)/python scripts/pin_requirements.py $(UV_OPTIONS)

$(BIN)/uv:
	@$(PYTHON) scripts/install.py dev

record: install-dev
	PYTHONPATH=tests $(BIN)/python -m support.version_record

install:
	@$(PYTHON) scripts/install.py

install-dev:
	@$(PYTHON) scripts/install.py dev
