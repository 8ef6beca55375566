# The version in .python-version if it is installed, otherwise any python3 from 3.12.
PYTHON ?= $(shell for python in python$$(cat .python-version) python3; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null \
	&& echo $$python && break; done)
ENVIRONMENT ?= dist/environment.tar.gz
BIN := .venv/bin
# Two workers. A file's tests stay on one worker, so that its module fixtures are built once.
PARALLEL := -n 2 --dist loadfile
# pyspark is published only as a source archive, but it has no code to compile.
WHEELS_ONLY := --only-binary :all: --no-binary pyspark
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.12 \
	--no-header --no-annotate

.PHONY: demo test-unit test test-slow lint benchmark environment requirements

demo: .venv/.local
	$(BIN)/shiftm3 demo

test-unit: .venv/.dev
	$(BIN)/pytest tests/unit -m "not slow" $(PARALLEL)

test: .venv/.dev
	$(BIN)/pytest tests/unit tests/integration -m "not slow" $(PARALLEL)

test-slow: .venv/.dev
	$(BIN)/pytest -m slow -n 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks

# The executors' dependencies, at the driver's versions. Spark ships pyspark, and each job shiftm3.
environment: .venv/.local
	mkdir -p "$(dir $(ENVIRONMENT))"
	staging=$$(mktemp -d) && trap 'rm -rf "$$staging"' EXIT && \
	$(BIN)/uv pip freeze --quiet --python $(BIN)/python --exclude-editable > "$$staging/versions" && \
	$(BIN)/uv venv --quiet --relocatable --python $(BIN)/python "$$staging/venv" && \
	$(BIN)/uv pip install --quiet --python "$$staging/venv/bin/python" $(WHEELS_ONLY) \
		--requirements pyproject.toml --constraints "$$staging/versions" && \
	tar -cf "$$staging/archive" -C "$$staging/venv" . && gzip -1 "$$staging/archive" && \
	mv "$$staging/archive.gz" "$(ENVIRONMENT)"

# Update the pins after a change to pyproject.toml. UPGRADE=--upgrade moves all to their latest.
requirements: | $(BIN)/uv
	$(COMPILE) $(UPGRADE) --extra dev --output-file requirements/dev.txt
	$(COMPILE) --extra local --constraints requirements/dev.txt --output-file requirements/local.txt

$(BIN)/uv:
	$(or $(PYTHON),$(error Python 3.12 or later was not found. Install it, or pass PYTHON=path)) -m venv .venv
	$(BIN)/pip install --quiet --only-binary :all: --requirement requirements/uv.txt

# uv links packages from its cache, so a second checkout does not copy PyTorch again.
.venv/.local .venv/.dev: .venv/.%: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(WHEELS_ONLY) --compile-bytecode --requirements $<
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@
