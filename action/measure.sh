# Takes the measurement whose number it is given. The user's command sees our variables, hence KG_.
set -euo pipefail

into=$KG_FOLDER/measured/$1
mkdir -p "$into"
if [ -z "$KG_RESULTS" ]; then
    bash -eo pipefail -c "$KG_RUN" >"$into/results"
else
    # A file that an earlier run left must not pass for this one's.
    rm -f -- "$KG_RESULTS"
    bash -eo pipefail -c "$KG_RUN"
    cp -- "$KG_RESULTS" "$into/"
fi
