# Each target installs what it needs: system packages with apt, and the rest into .tools/.

TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
export BASEMINT_PYTHON := $(VENV)/bin/python
export BASEMINT_ACTIONLINT := $(TOOLS)/actionlint/bin/actionlint

# conda-forge's RocksDB is the very version that the crate bundles, and spares half an hour of C++.
ifndef ROCKSDB_LIB_DIR
ifneq ($(shell command -v micromamba),)
export ROCKSDB_LIB_DIR := $(TOOLS)/rocksdb/lib
ROCKSDB := $(TOOLS)/rocksdb.done
endif
endif

# Without micromamba, the tests that need these are skipped, or fail in CI.
ifneq ($(shell command -v micromamba),)
CONDA_PEERS := $(TOOLS)/actionlint.done
endif

PYTHON_SOURCE := benches/scripts examples python

.PHONY: build release demo test lint bench build-tools test-tools
.PHONY: wheel deb test-install

build: build-tools
	cargo build --locked --bin basemint --bin basemintd

release: build-tools
	cargo build --locked --release --bin basemint --bin basemintd

wheel: $(TOOLS)/python.done
	rm -rf target/wheels
	$(VENV)/bin/maturin build --release

deb:
	@scripts/install-packages build
	@scripts/install-packages deb
	scripts/build-deb

test-install: wheel deb
	PATH="$(VENV)/bin:$$PATH" scripts/test-install

demo: build $(TOOLS)/example.done
	PATH="$(CURDIR)/target/debug:$(VENV)/bin:$$PATH" scripts/demo

test: lint test-tools
	cargo test --locked --workspace --no-fail-fast

lint: build-tools $(TOOLS)/python.done
	git ls-files -z '*.rs' | xargs -0 rustfmt --edition 2024 --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy $(PYTHON_SOURCE)

# One benchmark a run, as in `make bench BENCH=netcdf`.
bench: release $(TOOLS)/python.done $(if $(filter netcdf,$(BENCH)),$(TOOLS)/nccmp.done)
	PATH="$$PATH:$(TOOLS)/nccmp/bin" cargo run --locked -p basemint-benches -- $(BENCH)

build-tools: $(ROCKSDB)
	@scripts/install-packages build

test-tools: $(CONDA_PEERS) build-tools $(TOOLS)/python.done
	@scripts/install-packages test

$(TOOLS)/rocksdb.done:
	micromamba create --yes --quiet --prefix $(TOOLS)/rocksdb --channel conda-forge rocksdb=11.8.1
	touch $@

$(TOOLS)/actionlint.done:
	micromamba create --yes --quiet --prefix $(TOOLS)/actionlint --channel conda-forge actionlint shellcheck
	touch $@

$(TOOLS)/nccmp.done:
	micromamba create --yes --quiet --prefix $(TOOLS)/nccmp --channel conda-forge nccmp
	touch $@

$(TOOLS)/example.done: examples/heat/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(TOOLS)/python.done: scripts/requirements.txt $(TOOLS)/example.done
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
