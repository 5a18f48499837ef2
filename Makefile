# Every target is a thin call of the `curvebench` command, and makes .venv first if it is missing.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PACKAGES := common conf datasets papers protocols results suite
CHOSEN = $(if $(PAPER),paper=$(PAPER)) $(if $(DATASET),dataset=$(DATASET)) $(if $(BUDGET),budget=$(BUDGET)) \
	$(if $(SEED),seed=$(SEED))

.PHONY: reproduce sweep leaderboard tables test test-gpu lint bench

reproduce: $(READY)
	@$(BIN)/curvebench reproduce $(CHOSEN) $(ARGS)

sweep: $(READY)
	@$(BIN)/curvebench reproduce -m $(if $(EXPERIMENT),+experiment=$(EXPERIMENT)) $(CHOSEN) $(ARGS)

leaderboard tables: $(READY)
	@$(BIN)/curvebench $@ $(ARGS)

test: $(READY)
	$(BIN)/pytest -n 2 $(ARGS)

test-gpu: $(READY)
	$(BIN)/pytest -m gpu $(ARGS)

# mypy does not see through the packages' mapping, so it reads links laid out as they install.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/curvebench
	for name in $(PACKAGES); do ln -sfn ../../../$$name build/types/curvebench/$$name; done
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p curvebench
	MYPYPATH=build/types $(BIN)/mypy benchmarks
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/evaluate.py
	$(BIN)/python benchmarks/methods.py $(ARGS)
	$(BIN)/python benchmarks/records.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
