# Runs `kernelgraph import` or `kernelgraph check` on all that has been measured.
set -euo pipefail
shopt -s dotglob

files=("$KG_FOLDER"/measured/*/*)
command=("$KG_FOLDER/venv/bin/kernelgraph" "$1" "${files[@]}" "--url=$URL")
while read -r flag; do
    if [ -n "$flag" ]; then command+=("$flag"); fi
done <<<"$FLAGS"

if [ "$1" = import ] && [[ $GITHUB_REF == refs/tags/* ]]; then
    # A tag may be of any branch, or of old code. On a branch of their own, tags get no rank.
    exec "${command[@]}" --commit=HEAD --branch=tags "--tag=$GITHUB_REF" --no-alerts
elif [ "$1" = import ]; then
    exec "${command[@]}" --commit=HEAD "--branch=$BRANCH"
fi

verdicts=$KG_FOLDER/verdicts.md
if "${command[@]}" "--against-branch=$BRANCH" --markdown >"$verdicts"; then
    head -n 1 "$verdicts"
elif [ -s "$verdicts" ] && [ ${#files[@]} = 1 ]; then
    # It may have been a spike. With no verdicts it was an error, which measuring would not mend.
    echo again=true >>"$GITHUB_OUTPUT"
else
    head -n 1 "$verdicts"
    exit 1
fi
