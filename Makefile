# Each target installs what it needs: system packages with apt, and the rest into .tools/.

TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
PACKAGING := $(TOOLS)/packaging
CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check
export BASEMINT_PYTHON := $(VENV)/bin/python

# With micromamba, conda-forge gives what is slow to compile, and the peers that apt lacks.
# Without it, the first is compiled, and the tests that need the second are skipped, or fail in CI.
ifneq ($(shell command -v micromamba),)
CONDA_PEERS := $(TOOLS)/actionlint.done $(TOOLS)/minio.done $(TOOLS)/seaweedfs.done
export BASEMINT_ACTIONLINT := $(TOOLS)/actionlint/bin/actionlint
export BASEMINT_MINIO := $(TOOLS)/minio/bin/minio
export BASEMINT_SEAWEEDFS := $(TOOLS)/seaweedfs/bin/weed
STATIC := $(TOOLS)/static
ifndef ROCKSDB_LIB_DIR
export ROCKSDB_LIB_DIR := $(TOOLS)/rocksdb/lib
ROCKSDB := $(TOOLS)/rocksdb.done
endif
endif
# conda NAME: the stamp of that environment, if there is micromamba.
conda = $(if $(CONDA_PEERS),$(TOOLS)/$(1).done)

# The daemon runs on Linux only.
IS_LINUX := $(filter Linux,$(shell uname))
PYTHON_SOURCE := benches/scripts examples python scripts

.PHONY: build release wheel daemon deb dist test-install test-pip-install test-source-install
.PHONY: demo test lint bench bench-ensembles soak fuzz build-tools test-tools

build: build-tools
	cargo build --locked --bin basemint --bin basemintd

# The programs of the packages, in target/release.
release: wheel $(if $(IS_LINUX),daemon)

wheel: $(TOOLS)/packaging.done
	PATH="$(PACKAGING)/bin:$$PATH" scripts/build-wheel

daemon: $(call conda,static)
	@scripts/install-packages build
	scripts/build-daemon $(STATIC)

deb: daemon
	@scripts/install-packages deb
	scripts/build-deb

# Every package for this platform, in target/dist.
dist: release $(if $(IS_LINUX),deb)
	rm -rf target/dist && mkdir target/dist
	cp target/wheels/*.whl $(if $(IS_LINUX),target/deb/*.deb) target/dist
	for name in basemint $(if $(IS_LINUX),basemintd); do scripts/build-archive $$name target/dist || exit; done
	cd target/dist && shasum --algorithm 256 basemint* >SHA256SUMS

# On Linux it needs root, for a chroot.
test-install: dist
	@scripts/install-packages install
	scripts/test-install $(STATIC)
ifdef IS_LINUX
	@scripts/install-packages chroot
	scripts/test-deb
endif

# The README's `pip install .`, unoptimised so that it reuses what the tests built.
test-pip-install: build-tools
	@scripts/install-packages python
	python3 -m venv --clear target/pip
	MATURIN_PEP517_ARGS="--profile dev" target/pip/bin/python $(PIP_INSTALL) .
	target/pip/bin/basemint diff README.md README.md

test-source-install:
	@scripts/install-packages build
	@scripts/install-packages python
	scripts/test-source-install

demo: build $(TOOLS)/example.done
	PATH="$(CURDIR)/target/debug:$(VENV)/bin:$$PATH" scripts/demo

# Many tests wait for servers and commands, so two run on each core.
test: export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
test: lint test-tools
	cargo test --locked --workspace --no-fail-fast

lint: build-tools $(TOOLS)/python.done $(TOOLS)/cargo-deny.done $(call conda,actionlint)
	git ls-files -z '*.rs' | xargs -0 rustfmt --edition 2024 --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(TOOLS)/cargo-deny/bin/cargo-deny --locked check --deny warnings bans licenses sources
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/python -m mypy $(PYTHON_SOURCE)
ifdef CONDA_PEERS
	PATH="$(TOOLS)/actionlint/bin:$$PATH" actionlint .github/workflows/*.yml
	git grep -lz '^#!.*sh$$' .ci packaging scripts | xargs -0 $(TOOLS)/actionlint/bin/shellcheck
else
	@echo "Without micromamba, actionlint and shellcheck are skipped." && test -z "$$CI"
endif

# The transfer benchmarks, or any one, as in `make bench BENCH=netcdf`. Without micromamba, put minio and nccmp on the PATH.
bench: release $(TOOLS)/python.done $(call conda,minio) $(if $(filter netcdf,$(BENCH)),$(call conda,nccmp))
	@scripts/install-packages bench
	PATH="$$PATH:/usr/sbin:$(TOOLS)/minio/bin:$(TOOLS)/nccmp/bin" cargo run --locked -p basemint-benches -- $(BENCH)

# How often ensembles of real runs pass and fail. It takes the MPAS tables in $(BASEMINT_TEST_DATA)/mpas.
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

# The very version that the crate bundles. It spares half an hour of C++. Its other build needs jemalloc.
CONDA_rocksdb := 'rocksdb=11.8.1=*_default'
# That RocksDB was built with this compiler, for this glibc.
CONDA_static := $(CONDA_rocksdb) gxx=14 patchelf sysroot_linux-$(subst x86_,,$(shell uname -m))=2.17
CONDA_actionlint := actionlint shellcheck
CONDA_minio := minio-server
CONDA_nccmp := nccmp
CONDA_seaweedfs := seaweedfs

$(patsubst %,$(TOOLS)/%.done,actionlint minio nccmp rocksdb seaweedfs static): $(TOOLS)/%.done:
	$(CONDA_CREATE) $(TOOLS)/$* $(CONDA_$*)
	touch $@

$(TOOLS)/cargo-deny.done:
ifdef CONDA_PEERS
	$(CONDA_CREATE) $(TOOLS)/cargo-deny cargo-deny=0.19.0
else
	cargo install --locked --debug --root $(TOOLS)/cargo-deny cargo-deny@0.19.0
endif
	touch $@

$(TOOLS)/fuzz.done:
	cargo install --locked --debug --root $(TOOLS)/fuzz cargo-fuzz
	touch $@

$(TOOLS)/packaging.done: scripts/requirements-packaging.txt
	@scripts/install-packages python
	python3 -m venv $(PACKAGING)
	$(PACKAGING)/bin/python $(PIP_INSTALL) -r $<
	touch $@

$(TOOLS)/example.done: examples/heat/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/python $(PIP_INSTALL) -r $<
	touch $@

$(TOOLS)/python.done: scripts/requirements.txt $(TOOLS)/example.done
	$(VENV)/bin/python $(PIP_INSTALL) -r $<
	for release in 6.2.5 7.1.3 7.2.0; do \
		$(VENV)/bin/python $(PIP_INSTALL) --no-warn-conflicts --upgrade \
			--target $(VENV)/pytest-$$release pytest==$$release || exit; \
	done
	touch $@
