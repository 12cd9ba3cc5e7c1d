# Proves that a pull request leaves the results alone, or changes them openly. It has no secrets, so forks run it too.
name: basemint gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: basemint-gate-${{ github.ref }}
  cancel-in-progress: true

env:
  # Written out, since a fork's pull request gets no repository variables.
  BASEMINT_CONFIG: ""
  BASEMINT_STORE: ""
  BASEMINT_PACKAGE: ""

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?run basemint init --ci github --package URL}"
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
        uses: actions/upload-artifact@v7
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
