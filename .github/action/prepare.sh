#!/usr/bin/env bash
# Refuses an event that cannot judge a change, and names this job's cache, folders and comment.
set -euo pipefail

if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
    echo "::error title=music-eval::pull_request_target checks out the base branch, which would be compared with itself. Run on pull_request."
    exit 2
fi

name=${NAME//[^A-Za-z0-9-]/-}
# The jobs of a matrix would otherwise share one baseline, one artifact and one comment.
[ "${MATRIX:-null}" = null ] || name+="-$(printf %s "$MATRIX" | cksum | cut -d' ' -f1)"
# A cache is only found under the path that saved it, so that path must be the same on every runner.
baseline=".music-eval-baseline-$name"
output="$RUNNER_TEMP/music-eval-$name"
# Only the cache may bring a baseline: not the checkout, nor an earlier job on this runner.
rm -rf "$baseline" "$output"

{
    echo "name=$name"
    echo "baseline=$baseline"
    echo "output=$output"
    echo "base=${BASE_REF#refs/heads/}"
} >>"$GITHUB_OUTPUT"
