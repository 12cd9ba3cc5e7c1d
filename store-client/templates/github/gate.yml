# Proves that a pull request leaves the results alone, or changes them openly. It has no secrets, so forks run it too.
name: basemint gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: basemint-gate-${{ github.ref }}
  cancel-in-progress: true

env:
  BASEMINT_CONFIG: basemint.toml
  # Repository variables: the URL of the store, and a wheel or git URL of basemint for pipx.
  BASEMINT_STORE: ${{ vars.BASEMINT_STORE }}
  BASEMINT_PACKAGE: ${{ vars.BASEMINT_PACKAGE }}

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?set this repository variable}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the gate needs the merge base
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Gate
        run: basemint ci-gate --verify --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report.html"
      - name: Keep the report
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
