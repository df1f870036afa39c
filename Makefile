PYTHON ?= python3
FLOORS_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.13
BIN := .venv/bin
PYTEST := -m pytest -q -n auto --dist worksteal
# Installs are not compiled ahead for an editable package, and start-up time matters here.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test versions floors newest lint bench quality simulate samples docs clean

demo: .venv/.base ## Run the four jobs on the sample data
	$(BIN)/evalkit score sample_data/preds.csv --metric auc
	$(BIN)/evalkit threshold sample_data/oof.csv --method nelder-mead
	$(BIN)/evalkit calibrate sample_data/oof.csv
	$(BIN)/evalkit prune sample_data/models.yaml sample_data/data.csv

test: .venv/.dev
	$(BIN)/python $(PYTEST)

versions: floors newest ## Test on the oldest releases that pyproject.toml allows, and on the newest

floors: INTERPRETER = $(FLOORS_PYTHON)
floors: RESOLUTION = lowest-direct
newest: INTERPRETER = $(NEWEST_PYTHON)
newest: RESOLUTION = highest
floors newest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(INTERPRETER) .versions/$@
	$(BIN)/uv pip install --quiet --python .versions/$@ --resolution $(RESOLUTION) --editable '.[all,test]'
	.versions/$@/bin/python $(PYTEST)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev ## Time evalkit against its peers, which are installed under .bench
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.calls
	$(BIN)/python -m benchmarks.serving

quality: .venv/.dev ## Measure tune's test error beside AutoGluon's
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.quality

simulate: .venv/.dev ## Check the coverage of intervals and the gate's false alarms
	$(BIN)/python -m benchmarks.simulate
	$(BIN)/python -m benchmarks.gates
	$(BIN)/python -m benchmarks.backtests
	$(BIN)/python -m benchmarks.runs
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.gains
	$(BIN)/python -m benchmarks.costs
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.values
	$(BIN)/python -m benchmarks.conformal
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.monitoring

samples: .venv/.base
	$(BIN)/python sample_data/make_samples.py

docs: .venv/.base ## Rewrite the reference pages and the editors' stub from the code
	$(BIN)/python docs/make_stub.py
	$(BIN)/python docs/make_reference.py

clean:
	rm -rf .venv .versions .bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q evalkit
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[all,dev]'
	$(BIN)/python -m compileall -q evalkit
	touch $@ .venv/.base
