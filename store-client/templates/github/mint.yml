# Records new baselines on the branch that it is dispatched for.
# The project's code runs in `execute` and `verify`, and never in `mint`, which alone can write.
name: basemint mint

on:
  workflow_dispatch:
    inputs:
      cases:
        description: Case ids or globs, separated by spaces (empty for all)
        type: string
      base:
        description: The branch to be merged into (empty for the pull request's target)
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
  # Written out, since a fork's pull request gets no repository variables.
  BASEMINT_CONFIG: ""
  BASEMINT_STORE: ""
  BASEMINT_PACKAGE: ""

jobs:
  base:
    runs-on: ubuntu-latest
    permissions:
      pull-requests: read
    outputs:
      branch: ${{ steps.find.outputs.branch }}
    steps:
      - name: Find the branch to be merged into
        id: find
        env:
          BRANCH: ${{ inputs.base }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
          TOKEN: ${{ github.token }}
        run: |
          if [[ $GITHUB_REF != refs/heads/* || $GITHUB_REF_NAME == "$DEFAULT_BRANCH" ]]; then
            echo "::error::Dispatch this for a pull request's branch, so that the new baselines get a review."
            exit 1
          fi
          if [[ -z $BRANCH ]]; then
            open=$(curl --fail --silent --show-error --retry 3 --header "Authorization: Bearer $TOKEN" --get \
              --data-urlencode "head=$GITHUB_REPOSITORY_OWNER:$GITHUB_REF_NAME" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls")
            BRANCH=$(jq -r 'map(.base.ref) | unique[]' <<< "$open")
          fi
          if [[ $BRANCH == *$'\n'* ]]; then
            echo "::error::This branch has pull requests into several branches. Name one as the input 'base'."
            exit 1
          fi
          echo "branch=${BRANCH:-$DEFAULT_BRANCH}" >> "$GITHUB_OUTPUT"

  execute:
    needs: base
    runs-on: ubuntu-latest
    env:
      BASE: origin/${{ needs.base.outputs.branch }}
    outputs:
      proposed: ${{ steps.accept.outputs.proposed }}
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?run basemint init --ci github --package URL}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Set up the project
        run: bash .github/basemint-setup.sh
      - name: Execute, accept and bundle
        id: accept
        env:
          BASEMINT_CASES: ${{ inputs.cases }}
        run: |
          proposal=$RUNNER_TEMP/proposal
          #include propose.sh
          if [[ -f $proposal/bundle.tar || -s $proposal/accepted.patch ]]; then
            echo proposed=true >> "$GITHUB_OUTPUT"
          else
            echo "Every result matches its baseline, so there is nothing to mint." >> "$GITHUB_STEP_SUMMARY"
          fi
      - if: steps.accept.outputs.proposed == 'true'
        uses: actions/upload-artifact@v7
        with:
          name: basemint-proposal
          path: ${{ runner.temp }}/proposal

  mint:
    needs: [base, execute]
    if: needs.execute.outputs.proposed == 'true'
    runs-on: ubuntu-latest
    environment: baselines # the store's OIDC rule names it, and who may dispatch
    env:
      BASE: origin/${{ needs.base.outputs.branch }}
    permissions:
      contents: write
      id-token: write
    outputs:
      commit: ${{ steps.commit.outputs.commit }}
    steps:
      # Before the checkout, so that no file of the project can steer it.
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?run basemint init --ci github --package URL}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          name: basemint-proposal
          path: ${{ runner.temp }}/proposal
      - name: Take the accepted baselines
        run: |
          proposal=$RUNNER_TEMP/proposal
          #include take.sh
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
          echo "The new baselines are pushed. The gate's run for them waits for approval, as after any push by" \
            "the Actions bot: select **Approve workflows to run** in the pull request." >> "$GITHUB_STEP_SUMMARY"

  # The gate's verdict at once, while the pull request's own run waits for approval.
  verify:
    needs: [base, mint]
    if: needs.mint.outputs.commit != ''
    runs-on: ubuntu-latest
    env:
      BASE: origin/${{ needs.base.outputs.branch }}
    steps:
      - name: Install basemint
        run: command -v basemint || pipx install "${BASEMINT_PACKAGE:?run basemint init --ci github --package URL}"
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
        uses: actions/upload-artifact@v7
        with:
          name: basemint-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
