# Each target installs what it needs: system packages with apt, and the rest into .tools/.

TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
export BASEMINT_PYTHON := $(VENV)/bin/python
export BASEMINT_MINIO := $(TOOLS)/minio/bin/minio
export BASEMINT_SEAWEEDFS := $(TOOLS)/seaweedfs/bin/weed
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
CONDA_PEERS := $(TOOLS)/actionlint.done $(TOOLS)/minio.done $(TOOLS)/seaweedfs.done
endif

PYTHON_SOURCE := benches/scripts examples python

.PHONY: build release wheel deb test-install demo test lint bench bench-ensembles soak fuzz build-tools test-tools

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

# Many tests wait for servers and commands, so two run on each core.
test: export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
test: lint test-tools
	cargo test --locked --workspace --no-fail-fast

lint: build-tools $(TOOLS)/python.done
	git ls-files -z '*.rs' | xargs -0 rustfmt --edition 2024 --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy $(PYTHON_SOURCE)

# The transfer benchmarks, or any one, as in `make bench BENCH=netcdf`.
bench: release $(TOOLS)/python.done $(TOOLS)/minio.done $(if $(filter netcdf,$(BENCH)),$(TOOLS)/nccmp.done)
	@scripts/install-packages bench
	PATH="$$PATH:/usr/sbin:$(TOOLS)/minio/bin:$(TOOLS)/nccmp/bin" cargo run --locked -p basemint-benches -- $(BENCH)

# The table of docs/statistics.md. It takes the MPAS tables in $(BASEMINT_TEST_DATA)/mpas.
bench-ensembles: release
	PATH="$(CURDIR)/target/release:$$PATH" python3 benches/scripts/ensembles.py "$(BASEMINT_TEST_DATA)/mpas" 100 20

# 200 SIGKILLs, 50 power cuts, the long model test, and three daemons on one bucket. The power cuts need root.
soak: build-tools $(CONDA_PEERS)
	@scripts/install-packages test
	cargo test --locked --workspace soak -- --ignored --nocapture

FUZZ_SECONDS ?= 30
fuzz: build-tools $(TOOLS)/python.done $(TOOLS)/fuzz.done
	cd store-client/compare/fuzz && $(BASEMINT_PYTHON) seed_arrays.py && $(BASEMINT_PYTHON) seed_formats.py
	for crate in store-server store-client/compare; do \
		PATH="$(TOOLS)/fuzz/bin:$$PATH" scripts/fuzz $$crate $(FUZZ_SECONDS) || exit; \
	done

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

$(TOOLS)/minio.done:
	micromamba create --yes --quiet --prefix $(TOOLS)/minio --channel conda-forge minio-server
	touch $@

$(TOOLS)/seaweedfs.done:
	micromamba create --yes --quiet --prefix $(TOOLS)/seaweedfs --channel conda-forge seaweedfs
	touch $@

$(TOOLS)/fuzz.done:
	cargo install --locked --debug --root $(TOOLS)/fuzz cargo-fuzz
	touch $@

$(TOOLS)/example.done: examples/heat/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(TOOLS)/python.done: scripts/requirements.txt $(TOOLS)/example.done
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	for release in 6.2.5 7.1.3 7.2.0; do \
		$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-warn-conflicts --upgrade \
			--target $(VENV)/pytest-$$release pytest==$$release || exit; \
	done
	touch $@
