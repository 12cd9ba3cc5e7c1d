read -ra cases <<< "$BASEMINT_CASES"
basemint run --slow -- "${cases[@]}"
basemint accept --base "$BASE" -- "${cases[@]}"
listed=$(basemint list --json -- "${cases[@]}")
mkdir -p "$proposal"
if [[ $(jq 'any(.state == "proposed")' <<< "$listed") == true ]]; then
  basemint bundle create --proposed -o "$proposal/bundle.tar" -- "${cases[@]}"
fi
jq -j '.[] | select(.test_case_version) | .path + "\u0000"' <<< "$listed" |
  xargs -0r git --literal-pathspecs add --all --
git diff --cached --binary --no-renames > "$proposal/accepted.patch"
