# Proves that the default branch still gives its baselines, and that the store still holds them.
# It follows each push too, since two pull requests that pass apart may fail together.
name: basemint nightly

on:
  push:
    branches: ["**"]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: basemint-nightly-${{ github.ref }}

env:
  # Written out, since a fork's pull request gets no repository variables.
  BASEMINT_CONFIG: ""
  BASEMINT_STORE: ""
  BASEMINT_PACKAGE: ""

jobs:
  check:
    # A trigger cannot ask for the default branch, and a name there would go stale unseen.
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?run basemint init --ci github --package URL}"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Sync
        run: basemint sync --verify
      - name: Check
        run: basemint check --slow --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report.html"
      - name: Replay
        run: basemint replay --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report.html"
      - name: Keep the report
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
