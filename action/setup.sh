# Installs the light client from this checkout, and decides whether the job records or checks.
set -euo pipefail

job=check
case $GITHUB_EVENT_NAME in
    pull_request_target)
        echo "::error::Use the event pull_request. This one measures main, or runs a stranger's code with your secrets."
        exit 1
        ;;
    # Other events, such as a comment, name the main branch whatever the job has checked out.
    push | schedule | workflow_dispatch)
        case $GITHUB_REF in "refs/heads/$BRANCH" | refs/tags/*) job=import ;; esac
        ;;
esac

folder=$(mktemp -d "$RUNNER_TEMP/kernelgraph.XXXXXX")
python3 -I -m venv "$folder/venv"
"$folder/venv/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/client"
printf 'folder=%s\njob=%s\n' "$folder" "$job" >>"$GITHUB_OUTPUT"
