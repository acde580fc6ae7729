#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. The step summary has the same reports.
set -uo pipefail

fall_back() {
    echo "::notice title=music-eval::$1, so the report is in the step summary only."
    exit 0
}
[ "$FROM_FORK" != true ] || fall_back "A pull request from a fork cannot be commented on"

marker="<!-- music-eval:$NAME -->"
{
    echo "$marker"
    for part in notice.md comparison/report.md evaluation/report.md; do
        [ -f "$OUTPUT/$part" ] || continue
        # Whole lines, so that both reports fit into one comment.
        LC_ALL=C awk '(size += length + 1) <= 30000 { print; next } { cut++ }
            END { if (cut) printf "\n</details>\n\n*%d more %s in the step summary.*\n", cut, cut == 1 ? "line is" : "lines are" }' "$OUTPUT/$part"
        echo
    done
} >"$OUTPUT/comment.md"

issues="repos/$GITHUB_REPOSITORY/issues"
ours=".[] | select(.body | startswith(\"$marker\")) | .id"
earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours") || fall_back "The comments cannot be read"
if [ -n "$earlier" ]; then
    target=(--method PATCH "$issues/comments/${earlier%%$'\n'*}")
else
    target=(--method POST "$issues/$PULL_REQUEST/comments")
fi
gh api "${target[@]}" --field "body=@$OUTPUT/comment.md" >/dev/null || fall_back "The token may not comment"
