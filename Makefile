PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest
BENCHMARKS ?= whole_lists top_k compact degree catalogue start_up scale evaluation learning clusters images audit causes compress verdicts models bm25 chunks judging watching tune overhead

.PHONY: demo test bench wheel-check endpoints-check bounds-check

demo: .venv/.installed
	$(BIN)/rankwise demo --html demo.html

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/rankwise demo >/dev/null  # Compiles the usual kernels once, not in every test process.
	# Many tests wait for a server, so three keep two cores busy. Idle threads must then sleep, not spin.
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 3 --dist loadfile

bench: .venv/.installed-dev
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit; done

wheel-check: .venv/.installed-dev
	$(BIN)/python -m scripts.check_wheel $(PYTHONS)

endpoints-check: .venv/.installed-dev
	$(BIN)/python -m scripts.check_endpoints

bounds-check:
	uv venv -q --clear --python 3.11 $(OLDEST)
	uv pip install -q --python $(OLDEST) --resolution lowest-direct -e ".[images,formats,documents,cluster]"
	uv pip freeze -q --python $(OLDEST) --exclude-editable > $(OLDEST)/pins.txt
	uv pip install -q --python $(OLDEST) -c $(OLDEST)/pins.txt -e ".[dev]"
	$(OLDEST)/bin/python -m pytest -q $(TESTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.installed
