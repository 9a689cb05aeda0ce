PYTHON ?= python3
TESTS ?= --quick
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint install test-tools requirements

demo: $(INSTALLED)
	$(BIN)/dq demo $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest -n auto --dist loadfile $(TESTS) $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# uv installs the pinned packages several times faster than pip. It does not compile an editable package.
$(INSTALLED): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q dq_lib
	touch $@

# Snowflake's stand-in, the SQL linter and dbt pin libraries that clash with ours, so each has its own environment.
test-tools: $(INSTALLED)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-fakesnow
	$(BIN)/uv pip install --quiet --python .venv-fakesnow 'fakesnow[server]==0.12.1' 'snowflake-connector-python<5'
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-sqlfluff
	$(BIN)/uv pip install --quiet --python .venv-sqlfluff sqlfluff
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-dbt
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-dbt 'dbt-core~=1.11.0' dbt-duckdb dbt-postgres 'duckdb>=2.0.1,<3'

requirements: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --output-file requirements.txt
