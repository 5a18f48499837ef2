# Every target is a thin call of the `curvebench` command, and makes .venv first if it is missing.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready
PACKAGES := common conf datasets papers protocols results suite
CHOSEN = $(if $(PAPER),paper=$(PAPER)) $(if $(DATASET),dataset=$(DATASET)) $(if $(BUDGET),budget=$(BUDGET)) \
	$(if $(SEED),seed=$(SEED))

.PHONY: reproduce sweep leaderboard tables test test-gpu lint bench bench-peers bench-gpu

reproduce: $(READY)
	@$(BIN)/curvebench reproduce $(CHOSEN) $(ARGS)

sweep: $(READY)
	@$(BIN)/curvebench reproduce -m $(if $(EXPERIMENT),+experiment=$(EXPERIMENT)) $(CHOSEN) $(ARGS)

leaderboard tables: $(READY)
	@$(BIN)/curvebench $@ $(ARGS)

test: $(READY)
	$(BIN)/pytest -n 2 $(ARGS)

test-gpu: $(READY)
	$(BIN)/pytest -m gpu tests/test_gpu.py $(ARGS)

# mypy does not see through the packages' mapping, so it reads links laid out as they install.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/curvebench
	for name in $(PACKAGES); do ln -sfn ../../../$$name build/types/curvebench/$$name; done
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p curvebench
	MYPYPATH=build/types $(BIN)/mypy benchmarks
	$(BIN)/lint-imports

BENCH = $(if $(DATASET),--dataset $(DATASET))

bench: $(READY) bench-peers
	$(BIN)/python benchmarks/steps.py $(BENCH)
	$(BIN)/python benchmarks/training.py $(BENCH)
	$(BIN)/python benchmarks/methods.py $(BENCH) $(ARGS)
	$(BIN)/python benchmarks/methods.py $(BENCH) --size full --images 5
	$(BIN)/python benchmarks/commands.py $(BENCH)

bench-peers: .peers/.ready
	.peers/bin/python benchmarks/beside_peers.py $(BENCH) $(if $(EAST),--east $(EAST))

bench-gpu: $(READY)
	$(BIN)/python benchmarks/run.py paper=textsnake dataset=totaltext budget=full device=cuda $(ARGS)
	$(BIN)/python benchmarks/training.py --compile

# The peers get an environment of their own, which sees the project's, so that both sides use the same torch.
.peers/.ready: $(READY) benchmarks/peers/requirements.txt
	$(BIN)/python -m venv --clear .peers
	.peers/bin/pip install --quiet --no-deps --requirement benchmarks/peers/requirements.txt
	for site in .peers/lib/*/site-packages; do \
		echo "import site; site.addsitedir('$(CURDIR)/.venv/$${site#.peers/}')" > $$site/project.pth; done
	touch $@

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
