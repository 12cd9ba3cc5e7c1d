# Proves that the store still holds every baseline, and that each still gives its committed results.
name: basemint nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  BASEMINT_CONFIG: basemint.toml
  # Repository variables: the URL of the store, and a wheel or git URL of basemint for pipx.
  BASEMINT_STORE: ${{ vars.BASEMINT_STORE }}
  BASEMINT_PACKAGE: ${{ vars.BASEMINT_PACKAGE }}

jobs:
  replay:
    runs-on: ubuntu-latest
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?set this repository variable}"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Sync
        run: basemint sync --verify
      - name: Replay
        run: basemint replay --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report.html"
      - name: Keep the report
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
