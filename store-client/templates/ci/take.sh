# The project's code made the patch, so it may touch nothing but manifests and committed files.
listed=$(basemint list --json)
mapfile -t only < <(jq -r '.[].path | gsub("(?<c>[*?\\[])"; "\\" + .c) | "--include=" + . + ("", "@*") + ("/manifest.json", "/regression/*")' <<< "$listed")
git apply --allow-empty --index --whitespace=nowarn "${only[@]}" --exclude='*' "$proposal/accepted.patch"
