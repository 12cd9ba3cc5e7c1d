name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      # The outside data is not ours to keep in the repository, and in CI the tests fail without it.
      - name: Fetch the test data
        env:
          ARCHIVE: ${{ vars.BASEMINT_TEST_DATA_URL }}
        run: |
          mkdir "$RUNNER_TEMP/data"
          curl --fail --silent --show-error --location "${ARCHIVE:?set BASEMINT_TEST_DATA_URL to a .tar.gz of the test data}" |
            tar -xz -C "$RUNNER_TEMP/data"
      - name: Test
        env:
          BASEMINT_TEST_DATA: ${{ runner.temp }}/data
        run: make test
