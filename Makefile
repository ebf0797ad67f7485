PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/pip install --quiet
PYTEST_FLAGS ?=
BENCHMARK_FLAGS ?=
PYTEST := pytest -q -ra -n 2 --dist loadfile

# PyPI's torch is a CPU build on a Mac, but brings gigabytes of CUDA on Linux. PyPI never holds a
# "+cpu" version, so elsewhere pip either has been shown a CPU build, or installs nothing.
ifeq ($(shell uname -s),Darwin)
TORCH ?= torch
else
TORCH ?= torch==2.13.0+cpu
endif

# What is run again with other versions of Python and the libraries.
VERSION_TESTS ?= tests/cli tests/storage tests/files tests/interface tests/app/test_serving.py
find_python = $(or $(shell $(PYTHON) .ci/find_python.py $(1)),$(error Found no $(1) Python))
NEWEST_PYTHON ?= $(call find_python,newest)
LOWEST_PYTHON ?= $(call find_python,lowest)
UV := $(VENV)-uv/bin/uv

.PHONY: demo test lint torch test-newest test-lowest docs benchmark benchmark-quick

demo: $(VENV)/.installed
	@$(BIN)/lautum demo

test: $(VENV)/.installed-dev
	$(BIN)/$(PYTEST) $(PYTEST_FLAGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q tests/test_structure.py tests/test_import_circles.py

# On the PATH is ruff, which lays out the reference's signatures.
docs: $(VENV)/.installed-docs
	$(BIN)/python docs/site/gather.py
	PATH="$(abspath $(BIN)):$$PATH" zensical build --clean --strict
	@echo "Open build/site/index.html"

benchmark: $(VENV)/.installed-benchmark
	@$(BIN)/python benchmarks/compare.py $(BENCHMARK_FLAGS)
	@$(BIN)/python benchmarks/raw_tables.py

# The first draw of each cell, which `make benchmark` goes on from, and one target of each raw table.
benchmark-quick: $(VENV)/.installed-benchmark
	@$(BIN)/python benchmarks/compare.py --draws 1 $(BENCHMARK_FLAGS)
	@$(BIN)/python benchmarks/raw_tables.py --quick

torch: $(VENV)/.installed
	$(PIP_INSTALL) "$(TORCH)"
	$(PIP_INSTALL) --editable ".[deep]"

# These two install afresh each time, since what they test is what a new install gets.
test-newest: $(UV)
	$(UV) venv --quiet --clear --python "$(NEWEST_PYTHON)" $(VENV)-newest
	$(UV) pip install --quiet --python $(VENV)-newest --upgrade --editable ".[test]"
	$(VENV)-newest/bin/python --version
	$(VENV)-newest/bin/$(PYTEST) $(PYTEST_FLAGS) $(VERSION_TESTS)

test-lowest: $(UV)
	$(UV) venv --quiet --clear --python "$(LOWEST_PYTHON)" $(VENV)-lowest
	$(UV) pip compile --python $(VENV)-lowest --resolution lowest-direct --no-deps \
		--quiet --no-header --no-annotate --output-file $(VENV)-lowest/minimums.txt pyproject.toml
	$(UV) pip install --quiet --python $(VENV)-lowest --constraint $(VENV)-lowest/minimums.txt \
		--editable ".[test]"
	$(VENV)-lowest/bin/python --version
	$(VENV)-lowest/bin/$(PYTEST) $(PYTEST_FLAGS) $(VERSION_TESTS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP_INSTALL) --editable ".[dev,cluster]"
	@if $(BIN)/pip show --quiet torch 2>/dev/null || $(PIP_INSTALL) "$(TORCH)" 2>/dev/null; then \
		$(PIP_INSTALL) --editable ".[deep]"; \
	else \
		echo "pip could not install $(TORCH), so the tests of networks will skip. To run them:"; \
		echo "  PIP_EXTRA_INDEX_URL=URL make torch    # with the address of PyTorch's CPU builds"; \
		echo "  make torch TORCH=torch    # PyPI's build: on Linux, gigabytes of CUDA"; \
	fi
	touch $@

$(VENV)/.installed-docs $(VENV)/.installed-benchmark: $(VENV)/.installed-%: $(VENV)/.installed
	$(PIP_INSTALL) --editable ".[$*]"
	touch $@

$(UV):
	$(PYTHON) -m venv $(VENV)-uv
	$(VENV)-uv/bin/pip install --quiet uv
