PYTHON ?= python3
DATA ?= $(or $(DEADPAN_TEST_DATA),../shared/data)
BASE =
FLAVOUR = cuda
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo test test-quick test-llm test-matrix lint check-install check-lowest check-image stack soak docs models reproduce bench bench-gpu

setup: $(READY)

# uv installs minutes sooner than pip.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv -c constraints.txt -e '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/deadpan replay examples/sample.ndjson --fresh --format table

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-quick: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quick

test-llm: $(READY)
	$(BIN)/pytest tests/real/test_llm.py

test-matrix: $(READY)
	$(BIN)/pytest tests/real/test_matrix.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: $(READY)
	tests/install/check.sh

check-lowest: $(READY)
	tests/install/check.sh --lowest

# With no BASE it makes a base image. cuda takes torch from pip's own index, and needs no GPU.
check-image:
	$(PYTHON) tests/deploy/image.py --base '$(BASE)' --flavour '$(FLAVOUR)'

stack: $(READY)
	@exec $(BIN)/python -m deploy.local.stack

soak: $(READY)
	$(BIN)/pytest tests/faults/test_chaos.py --soak --timeout 0 -s

docs: $(READY)
	$(BIN)/python -m docs.generate

models: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" recipes/models.sh $(DATA)

reproduce: $(READY)
	$(BIN)/python -m experiments.paper $(DATA)
	$(BIN)/python -m experiments.shipped $(DATA)
	$(BIN)/python -m experiments.headlines $(DATA)

bench: $(READY)
	$(BIN)/python -m tests.benchmarks $(DATA)
	$(BIN)/python -m tests.benchmarks.footprint $(DATA)

# With the host's own Python and torch: it needs no server and no gensim.
bench-gpu:
	$(PYTHON) -m pytest --noconftest tests/model/test_cuda.py
	$(PYTHON) -m tests.benchmarks.gpu
