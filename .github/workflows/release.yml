name: release

on:
  push:
    tags: ["v*"]
  # Builds and proves the packages, and releases nothing.
  workflow_dispatch:

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      DEBFULLNAME: ${{ github.repository_owner }}
      DEBEMAIL: ${{ github.repository_owner }}@users.noreply.github.com
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Build the packages, and prove them
        run: make test-install
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: target/dist/basemint*
          if-no-files-found: error

  # The one job that may write runs none of the repository's code.
  release:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Attach the packages to a release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum basemint* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "basemint ${GITHUB_REF_NAME#v}" \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade." \
            basemint* SHA256SUMS
