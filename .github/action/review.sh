#!/usr/bin/env bash
# Evaluates, compares with a restored baseline, and leaves the verdict for the Action's last step.
set -uo pipefail

baseline="$OUTPUT-baseline"
mkdir -p "$OUTPUT" "$baseline"
# Argument files are split by music-eval itself, so no input is ever run by this shell.
printf '%s\n' "$EVALUATE_ARGUMENTS" >"$OUTPUT/evaluate.args"
printf '%s\n' "$COMPARE_ARGUMENTS" >"$OUTPUT/compare.args"

music-eval evaluate "$MANIFEST" --output "$OUTPUT/evaluation" --github --embed-audio --no-cache \
    "@$OUTPUT/evaluate.args"
status=$?
measured=$([ "$status" -le 1 ] && echo true || echo false)

if [ "$measured" = false ]; then
    echo "**music-eval could not run.** The job's log says why." >"$OUTPUT/notice.md"
elif [ "$GITHUB_EVENT_NAME" != pull_request ]; then
    cp "$OUTPUT/evaluation/report.json" "$baseline/"
elif [ -f "$baseline/report.json" ]; then
    music-eval compare-runs "$baseline" "$OUTPUT/evaluation" --output "$OUTPUT/comparison" --github \
        "@$OUTPUT/compare.args"
    compared=$?
    [ "$compared" -le 1 ] || echo "**The comparison could not run.** The job's log says why." >"$OUTPUT/notice.md"
    status=$((compared > status ? compared : status))
else
    echo "**Not compared:** the base branch has no report yet, so no delta gate was judged." >"$OUTPUT/notice.md"
    echo "::warning title=music-eval::The base branch has no report yet, so nothing was compared."
fi

[ ! -f "$OUTPUT/notice.md" ] || cat "$OUTPUT/notice.md" >>"$GITHUB_STEP_SUMMARY"
printf 'status=%s\nmeasured=%s\n' "$status" "$measured" >>"$GITHUB_OUTPUT"
