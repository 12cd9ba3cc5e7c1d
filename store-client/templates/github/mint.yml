# Records new baselines on the branch that it is dispatched for.
# The project's code runs in `execute` and `verify`, and never in `mint`, which alone can write.
name: basemint mint

on:
  workflow_dispatch:
    inputs:
      cases:
        description: Case ids or globs, separated by spaces (empty for all)
        type: string
      dry_run:
        description: Only say what would be stored
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: basemint-mint-${{ github.ref }}

env:
  BASEMINT_CONFIG: basemint.toml
  # Repository variables: the URL of the store, and a wheel or git URL of basemint for pipx.
  BASEMINT_STORE: ${{ vars.BASEMINT_STORE }}
  BASEMINT_PACKAGE: ${{ vars.BASEMINT_PACKAGE }}
  BASE: origin/${{ github.event.repository.default_branch }}

jobs:
  execute:
    runs-on: ubuntu-latest
    outputs:
      proposed: ${{ steps.accept.outputs.proposed }}
    steps:
      - name: Require a branch under review
        run: |
          if [[ $GITHUB_REF != refs/heads/* || origin/$GITHUB_REF_NAME == "$BASE" ]]; then
            echo "::error::Dispatch this for a pull request's branch, so that the new baselines get a review."
            exit 1
          fi
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?set this repository variable}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Execute, accept and bundle
        id: accept
        env:
          CASES: ${{ inputs.cases }}
        run: |
          read -ra cases <<< "$CASES"
          basemint run --slow -- "${cases[@]}"
          basemint accept --base "$BASE" -- "${cases[@]}"
          basemint list --json -- "${cases[@]}" > "$RUNNER_TEMP/cases.json"
          proposed=$(jq 'any(.state == "proposed")' "$RUNNER_TEMP/cases.json")
          mkdir "$RUNNER_TEMP/proposal"
          if [[ $proposed == true ]]; then
            basemint bundle create --proposed -o "$RUNNER_TEMP/proposal/bundle.tar" -- "${cases[@]}"
          fi
          jq -j '.[] | select(.test_case_version) | .path + "\u0000"' "$RUNNER_TEMP/cases.json" |
            xargs -0r git --literal-pathspecs add --all --
          git diff --cached --binary --no-renames > "$RUNNER_TEMP/proposal/accepted.patch"
          if [[ $proposed == true || -s $RUNNER_TEMP/proposal/accepted.patch ]]; then
            echo proposed=true >> "$GITHUB_OUTPUT"
          else
            echo "Every result matches its baseline, so there is nothing to mint." >> "$GITHUB_STEP_SUMMARY"
          fi
      - if: steps.accept.outputs.proposed == 'true'
        uses: actions/upload-artifact@v4
        with:
          name: basemint-proposal
          path: ${{ runner.temp }}/proposal

  mint:
    needs: execute
    if: needs.execute.outputs.proposed == 'true'
    runs-on: ubuntu-latest
    environment: baselines # give it required reviewers, and name it in the store's OIDC rule
    permissions:
      contents: write
      id-token: write
    outputs:
      commit: ${{ steps.commit.outputs.commit }}
    steps:
      # Before the checkout, so that no file of the project can steer it.
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?set this repository variable}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v5
        with:
          name: basemint-proposal
          path: ${{ runner.temp }}/proposal
      - name: Take the accepted baselines
        # The project's code made the patch, so it may touch nothing but manifests and committed bundles.
        run: |
          basemint list --json > "$RUNNER_TEMP/cases.json"
          mapfile -t only < <(jq -r '.[].path | gsub("(?<c>[*?\\[])"; "\\" + .c) | "--include=" + . + ("", "@*") + ("/manifest.json", "/regression/*")' "$RUNNER_TEMP/cases.json")
          git apply --allow-empty --index --whitespace=nowarn "${only[@]}" --exclude='*' "$RUNNER_TEMP/proposal/accepted.patch"
      - name: Mint
        env:
          DRY_RUN: ${{ inputs.dry_run }}
        run: |
          options=(--base "$BASE")
          if [[ $DRY_RUN == true ]]; then options+=(--dry-run); fi
          if [[ -f $RUNNER_TEMP/proposal/bundle.tar ]]; then
            basemint mint --from-bundle "$RUNNER_TEMP/proposal/bundle.tar" "${options[@]}"
          fi
      - name: Commit
        id: commit
        if: ${{ !inputs.dry_run }}
        run: |
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Mint baselines'
          git push origin "HEAD:$GITHUB_REF"
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

  # A push with the job's token starts no new run of the gate.
  verify:
    needs: mint
    if: needs.mint.outputs.commit != ''
    runs-on: ubuntu-latest
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?set this repository variable}"
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.mint.outputs.commit }}
          fetch-depth: 0
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Gate
        run: basemint ci-gate --verify --base "$BASE" --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report.html"
      - name: Keep the report
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
