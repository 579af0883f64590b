PYTHON ?= python3
BASE ?= main
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: repro studies test quick lint review benchmark dependencies

# The GXAttack paper: every table and figure.
repro: $(INSTALLED) dependencies
	$(BIN)/python scripts/repro.py

# The paper and every further study.
studies: $(INSTALLED) dependencies
	$(BIN)/python scripts/repro.py -P

# Tests that compare with outside data run where it lies beside the checkout, and say so where they skip.
ifneq ($(wildcard ../shared/data),)
test: export GXBENCH_REFERENCE_DATA ?= $(CURDIR)/../shared/data
endif
test: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist worksteal

# Table 1 for Syn1 and Syn2 with one seed, under build/.
quick: $(INSTALLED)
	$(BIN)/python scripts/quick.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PYTHONPATH=src:. $(BIN)/python scripts/dependencies.py --check

# Each stage's source files and libraries in every dvc.yaml, from its imports.
dependencies:
	PYTHONPATH=src:. $(BIN)/python scripts/dependencies.py

# What changed since BASE, and whether the committed results are up to date.
review: $(INSTALLED)
	$(BIN)/python scripts/review.py --base $(BASE)

# Every feature's speed, as in docs/speed.md. It wants an idle machine.
benchmark: $(INSTALLED)
	TQDM_DISABLE=1 $(BIN)/python -W ignore benchmarks/run.py

$(INSTALLED): requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
