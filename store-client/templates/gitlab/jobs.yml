# A merge request's code runs only in that request's pipeline, which can write neither to the store nor to git.
# `basemint-mint` can, and runs only this file, as the default branch has it.
spec:
  inputs:
    mint:
      default: ""
      regex: ^[0-9]*$
---
.basemint:
  image: python:3.12
  needs: []
  variables:
    # Written out, since a merge request's pipeline gets no protected variables, and a fork's gets none.
    BASEMINT_CONFIG: ""
    BASEMINT_STORE: ""
    BASEMINT_PACKAGE: ""
    GIT_DEPTH: "0" # the gate needs the merge base
  before_script:
    - command -v basemint || python3 -I -m pip install "${BASEMINT_PACKAGE:?run basemint init --ci gitlab --package URL}"
    - command -v jq || { apt-get update && apt-get install --yes jq; }
    - |
      if [[ -n ${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-} ]]; then
        BASE=origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
        # In a fork's pipeline, `origin` is the fork, whose branch of that name may be stale.
        git fetch --no-tags "${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git" \
          "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/$BASE"
      fi
    - |
      api() {
        curl --fail --silent --show-error --retry 3 --header "JOB-TOKEN: $CI_JOB_TOKEN" "$CI_API_V4_URL/projects/$1" "${@:2}"
      }

.basemint-report:
  extends: .basemint
  artifacts:
    when: always
    paths: [basemint-report.html]
    reports:
      junit: basemint-junit.xml

# Proves that a merge request leaves the results alone, or changes them openly.
basemint-gate:
  extends: .basemint-report
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - bash .gitlab/basemint-setup.sh
    - basemint ci-gate --verify --base "$BASE" --junit basemint-junit.xml --html basemint-report.html

# Proves that the default branch still gives its baselines, and that the store still holds them.
# It follows each push too, since two merge requests that pass apart may fail together.
basemint-nightly:
  extends: .basemint-report
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - bash .gitlab/basemint-setup.sh
    - basemint sync --verify
    - basemint check --slow --junit basemint-junit.xml --html basemint-report.html
    - basemint replay

# Executes, and leaves the new results for `basemint-mint`. Start it by hand in the merge request's pipeline.
basemint-propose:
  extends: .basemint
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  variables:
    BASEMINT_CASES: "" # ids or globs, separated by spaces (empty for all)
    BASEMINT_PART_SIZE: 1G
  script:
    # A pipeline for merged results starts on a commit that the branch does not have.
    - commit=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
    - git checkout --quiet --detach "$commit"
    - bash .gitlab/basemint-setup.sh
    - |
      proposal=$(mktemp -d)
      #include propose.sh
    # Into the package registry, and in parts, since a bundle is often larger than an artifact may be.
    - |
      package=$CI_PROJECT_ID/packages/generic/basemint-proposal/$commit
      files=()
      if [[ -s $proposal/accepted.patch ]]; then files+=("$proposal/accepted.patch"); fi
      if [[ -f $proposal/bundle.tar ]]; then
        split --bytes "$BASEMINT_PART_SIZE" --suffix-length 4 "$proposal/bundle.tar" "$proposal/part-"
        files+=("$proposal"/part-*)
      fi
      # The list goes last, so that it names only what is there.
      printf '%s\n' "${files[@]##*/}" > "$proposal/list"
      for file in "${files[@]}" "$proposal/list"; do
        api "$package/${file##*/}" --upload-file "$file" --output /dev/null
      done
      if [[ ${#files[@]} == 0 ]]; then
        echo "Every result matches its baseline, so there is nothing to mint."
      else
        echo "A maintainer can now run a pipeline for $CI_DEFAULT_BRANCH with the input mint = $CI_MERGE_REQUEST_IID."
      fi
      rm -r "$proposal"

# Stores what was proposed, and commits it. It runs no command of the project.
basemint-mint:
  extends: .basemint
  rules:
    - if: $CI_PIPELINE_SOURCE == "web" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $BASEMINT_MINT != ""
  # A default `after_script` or cache would meet the merge request's files.
  inherit:
    default: [tags]
    variables: false
  environment:
    name: baselines
    action: prepare
  timeout: 1h # the token lasts as long
  id_tokens:
    BASEMINT_OIDC_TOKEN:
      aud: $BASEMINT_STORE
  variables:
    BASEMINT_MINT: $[[ inputs.mint ]]
    GIT_STRATEGY: clone # a folder that an earlier job used may hold its hooks
  script:
    - |
      request=$(api "$CI_PROJECT_ID/merge_requests/$BASEMINT_MINT")
      field() { jq -r ".$1" <<< "$request"; }
      commit=$(field sha) branch=$(field source_branch) source=$(field source_project_id) target=$(field target_branch)
      if [[ $(field state) != opened || $source/$branch == "$CI_PROJECT_ID/$CI_DEFAULT_BRANCH" ]]; then
        echo "Mint for an open merge request from another branch than $CI_DEFAULT_BRANCH, so that the baselines get a review."
        exit 1
      fi
      git fetch --no-tags origin "refs/merge-requests/$BASEMINT_MINT/head" "+refs/heads/$target:refs/remotes/origin/$target"
      git checkout --quiet --detach "$commit"
      rm -f basemint-minted.patch # the merge request may hold a link of that name
    - |
      proposal=$(mktemp -d)
      # A fork's pipeline may have run in either project.
      for project in "$CI_PROJECT_ID" "$source" ""; do
        if [[ -z $project ]]; then
          echo "Nothing is proposed for $commit. Run basemint-propose in the merge request's latest pipeline."
          exit 1
        fi
        package=$project/packages/generic/basemint-proposal/$commit
        if list=$(api "$package/list" --location); then break; fi
      done
      touch "$proposal/accepted.patch"
      while read -r name; do
        case $name in
          accepted.patch) api "$package/$name" --location --output "$proposal/accepted.patch" ;;
          part-[a-z][a-z][a-z][a-z])
            api "$package/$name" --location --output "$proposal/part"
            cat "$proposal/part" >> "$proposal/bundle.tar"
            ;;
        esac
      done <<< "$list"
      #include take.sh
      if [[ -f $proposal/bundle.tar ]]; then
        # The pipeline is the default branch's, but the checkout is the merge request's.
        basemint mint --from-bundle "$proposal/bundle.tar" --base "origin/$target" --allow-default-branch
      fi
      rm -r "$proposal"
    - |
      if git diff --quiet HEAD; then
        echo "Every result matches its baseline, so there is nothing to mint."
      else
        git -c user.name="$GITLAB_USER_NAME" -c user.email="$GITLAB_USER_EMAIL" commit --all --message 'Mint baselines'
        git format-patch -1 --stdout > basemint-minted.patch
        # Never with the job's token: if that could push, so could every merge request's code.
        if [[ -n ${BASEMINT_PUSH_TOKEN:-} && $source == "$CI_PROJECT_ID" ]]; then
          git push "${CI_PROJECT_URL%%://*}://basemint:$BASEMINT_PUSH_TOKEN@${CI_PROJECT_URL#*://}.git" "HEAD:refs/heads/$branch"
        else
          echo "The files are stored. On $branch, take this job's artifact with: git am --keep-cr basemint-minted.patch"
        fi
      fi
    - |
      id=$(api "$project/packages?package_name=basemint-proposal&package_version=$commit" |
        jq --arg commit "$commit" 'map(select(.name == "basemint-proposal" and .version == $commit))[0].id') || true
      api "$project/packages/${id:-null}" --request DELETE ||
        echo "The proposal is still in the package registry, where its owner can delete it."
  artifacts:
    when: always
    paths: [basemint-minted.patch]
