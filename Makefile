PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# `make test PKG=elma` runs one suite. `tests` holds what crosses packages.
PKG ?= swarmsim eventsynth trainkit evmap elma baselines benchmarks tests
SOURCES := $(wildcard packages/*/src) benchmarks/src

.PHONY: demo dev test lint evmap-weights elma-weights

demo: $(READY)
	@$(BIN)/python -m swarmbench.demo

dev: $(READY)

# One pip call with every package, so that siblings find each other as editable installs.
$(READY): requirements-dev.txt $(wildcard packages/*/pyproject.toml) benchmarks/pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	SWARMCAST_PIN='==0.1.0' $(BIN)/pip install -r requirements-dev.txt
	touch $@

# Each suite has its own process, and all run even if one fails.
test: $(READY)
	@failed=; for name in $(PKG); do \
		folder=$$name; test -d packages/$$name && folder=packages/$$name; \
		echo "== $$folder"; $(BIN)/pytest -q $$folder || failed="$$failed $$name"; \
	done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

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
