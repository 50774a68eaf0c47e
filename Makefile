PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# `make test PKG=elma` runs one suite. `tests` holds what crosses packages. The longest start first.
PKG ?= tests evmap elma benchmarks eventsynth baselines swarmsim trainkit
JOBS ?= 2
SOURCES := $(wildcard packages/*/src) benchmarks/src

.PHONY: demo dev test test-install coverage lint evmap-weights elma-weights

demo: $(READY)
	@$(BIN)/python -m swarmbench.demo

dev: $(READY)

# One pip call with every package, so that siblings find each other as editable installs.
$(READY): requirements-dev.txt $(wildcard packages/*/pyproject.toml) benchmarks/pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	SWARMCAST_PIN='==0.1.0' $(BIN)/pip install -r requirements-dev.txt
	touch $@

# Each suite has its own process and one thread, and prints when it ends. All run even if one fails.
EACH = $(MAKE) --no-print-directory --keep-going --jobs $(JOBS)
FOLDER = $(firstword $(wildcard packages/$*) $*)
pytest = printed=$$(OMP_NUM_THREADS=1 $(BIN)/pytest -q $(FOLDER) $(1) 2>&1); status=$$?; \
	printf '== %s\n%s\n' $(FOLDER) "$$printed"; exit $$status

test: $(READY)
	@$(EACH) $(PKG:%=suite-%)

suite-%:
	@$(call pytest)

# The branches of each package that its own suite takes.
coverage: $(READY)
	@$(EACH) $(patsubst %,coverage-%,$(filter-out tests,$(PKG)))

COVERED = --cov=$(CURDIR)/$(FOLDER)/src
OWN_FILE = COVERAGE_FILE=$(abspath $(VENV))/coverage-$*

# Coverage cannot see into a compiled kernel, so these two suites run theirs as Python.
coverage-swarmsim coverage-eventsynth: export NUMBA_DISABLE_JIT = 1
coverage-%:
	@export $(OWN_FILE); $(call pytest,$(COVERED) --cov-fail-under=90 $(APPEND))

# Training that way would take hours, so evmap's suite adds to an uncompiled run of its kernels' own tests.
coverage-evmap: APPEND = --cov-append
coverage-evmap: uncompiled-evmap
uncompiled-%:
	@$(OWN_FILE) NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q $(FOLDER)/tests/test_tracing.py $(COVERED) --cov-report=

# Installs the latest commit in every way that users can. It needs the network and takes minutes.
test-install: $(READY)
	$(BIN)/pytest -v tests/installs.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCES)
	$(BIN)/lint-imports

evmap-weights: $(READY)
	run=runs/evmap/shipped-$$(date +%s) && \
	$(BIN)/evmap fit --config configs/evmap-shipped.yaml --run_dir $$run && \
	$(BIN)/evmap fit --config configs/evmap-shipped-finish.yaml --run_dir $$run-finish \
		--ckpt_path $$run/checkpoints/last.ckpt && \
	$(BIN)/python -m trainkit.export $$run-finish/checkpoints/last.ckpt \
		packages/evmap/src/evmap/weights/evmap.ckpt --overwrite

elma-weights: $(READY)
	run=runs/elma/shipped-$$(date +%s) && \
	$(BIN)/elma fit --config configs/elma-shipped.yaml --run_dir $$run && \
	$(BIN)/python -m trainkit.export $$run/checkpoints/last.ckpt \
		packages/elma/src/elma/weights/pedestrians.ckpt --overwrite
