#!/usr/bin/env bash
# Evaluates, compares with a restored baseline, and leaves the verdict for the Action's last step.
set -uo pipefail

baseline=$BASELINE
mkdir -p "$OUTPUT"
# Argument files are split by music-eval itself, so no input is ever run by this shell.
printf '%s\n' "$EVALUATE_ARGUMENTS" >"$OUTPUT/evaluate.args"
printf '%s\n' "$COMPARE_ARGUMENTS" >"$OUTPUT/compare.args"

tell() { echo "$1" >>"$OUTPUT/notice.md"; }

# GitHub keeps the first ten annotations of each level for the whole step. Those of the commands
# are held back, so that the Action's own come first, and then the comparison's.
held=$(mktemp -d)
hold_annotations() { awk -v file="$held/$1" '/^::(error|warning|notice)[ :]/ { print >file; next } { print }'; }

compare() {
    local commit="an unknown commit"
    [ ! -f "$baseline/commit" ] || commit=$(tr -cd '0-9a-f' <"$baseline/commit")
    if [ "$commit" = "${BASE_SHA:-}" ]; then
        tell "Compared with the report of $commit."
    else
        tell "**Compared with the report of $commit**, as the base, ${BASE_SHA:-unknown}, has none."
        echo "::warning title=music-eval::The baseline is of $commit, not of the base commit."
    fi
    music-eval compare-runs "$baseline" "$OUTPUT/evaluation" --output "$OUTPUT/comparison" --github \
        --embed-audio --names "the base branch" "this change" "@$OUTPUT/compare.args" | hold_annotations comparison
    local compared=$?
    [ "$compared" -le 1 ] || tell "**The comparison could not run.** The job's log says why."
    status=$((compared > status ? compared : status))
}

go_without_baseline() {
    local level=warning remedy=""
    if [ "${REQUIRE_BASELINE:-true}" != false ]; then
        level=error status=1
        remedy=" Run this workflow on the base branch and then here again, or set require-baseline to false."
    fi
    tell "**Not compared:** the base branch has no report yet, so no delta gate was judged.$remedy"
    echo "::$level title=music-eval::The base branch has no report yet, so nothing was compared.$remedy"
}

keep_baseline() {
    local part
    mkdir -p "$baseline/.audio" || return
    for part in report.json report.sets.npz .audio/kept; do
        rm -rf "${baseline:?}/$part"
        [ ! -e "$OUTPUT/evaluation/$part" ] || cp -R "$OUTPUT/evaluation/$part" "$baseline/$part" || return
    done
    echo "${GITHUB_SHA:-}" >"$baseline/commit"
}

flags=(--github --embed-audio --no-cache)
is_review=true
if [[ ! "$GITHUB_EVENT_NAME" =~ ^(pull_request.*|merge_group)$ ]]; then
    is_review=false
    # A pull request's job has only its own audio, so the baseline's must travel with its report.
    [ "${KEEP_AUDIO:-true}" = false ] || flags+=(--keep-audio)
fi

music-eval evaluate "$MANIFEST" --output "$OUTPUT/evaluation" "${flags[@]}" "@$OUTPUT/evaluate.args" | hold_annotations evaluation
status=$?
keep=false

if [ "$status" -gt 1 ]; then
    tell "**music-eval could not run.** The job's log says why."
elif [ "$is_review" = false ]; then
    keep_baseline && keep=true
    echo "::notice title=music-eval::A $GITHUB_EVENT_NAME event is not compared; its report becomes the baseline."
elif [ -f "$baseline/report.json" ]; then
    compare
else
    go_without_baseline
fi

for part in comparison evaluation; do
    [ ! -f "$held/$part" ] || cat "$held/$part"
done
rm -rf "$held"
# Later steps of the user's job should find the checkout as they left it.
[ "$keep" = true ] || rm -rf "$baseline"
[ ! -f "$OUTPUT/notice.md" ] || cat "$OUTPUT/notice.md" >>"$GITHUB_STEP_SUMMARY"
printf 'status=%s\nkeep=%s\n' "$status" "$keep" >>"$GITHUB_OUTPUT"
