"""The verdict's sentences on large moves: one for each set of cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from music_eval.compare.amounts import amounts, some_titles, step, title_of
from music_eval.compare.jumps import Jump
from music_eval.compare.review import Review
from music_eval.core.wording import counted, joined, plural, with_verb
from music_eval.reports.sections import DataTable, Point, measure_name, rounded
from music_eval.reports.wording import change_unit

_MOST_CLAUSES, _MOST_EXAMPLES = 5, 10


def jump_amount(jump: Jump) -> str:
    return amounts(abs(jump.deltas[-1]), abs(jump.deltas[0]), jump.measure)


def _clause(jump: Jump) -> str:
    title, is_more = title_of(jump.path, jump.measure), jump.deltas[0] > 0
    if jump.measure.type is bool:
        return f"{title} went from {'no to yes' if is_more else 'yes to no'}"
    return f"{title} {'rose' if is_more else 'fell'} by {jump_amount(jump)}"


def _point(review: Review, jumps: Sequence[Jump]) -> Point:
    first, paired, pairs = jumps[0], review.moves.paired, review.data["summary"]["pairs"]
    everyone = counted(pairs, review.noun)
    which = f"{len(first.rows):,} of {everyone}"
    if len(first.rows) == pairs:
        which = {1: f"the only {review.noun}", 2: f"both {plural(review.noun)}"}.get(
            pairs, f"all {everyone}"
        )
    told, column = jumps[:_MOST_CLAUSES], review.moves.paths.index(first.path)
    examples = [
        (
            review.case_id(row),
            step(first.path, first.measure, paired.before[row, column], paired.after[row, column]),
        )
        for row in first.rows[:_MOST_EXAMPLES]
    ]
    folded = [*jumps[_MOST_CLAUSES:], *(other for jump in jumps for other in jump.followers)]
    rows = [
        [
            measure_name(jump.path, jump.measure),
            rounded(float(jump.deltas.mean()), None),
            change_unit(jump.measure.unit),
        ]
        for jump in folded
    ]
    titles = some_titles((jump.path for jump in folded), review.declared)
    return Point(
        "moved",
        f"in {which}, {joined(list(map(_clause, told)))}",
        DataTable(["Measure", "Mean change", "Unit"], rows) if rows else None,
        f"{with_verb(len(rows), 'measure', 'moves', 'move')} with it: {titles}",
        {"sort": first.path, **({"order": "descending"} if first.deltas[0] > 0 else {})},
        examples,
    )


def jump_points(review: Review, jumps: Sequence[Jump]) -> Iterator[Point]:
    by_cases: dict[frozenset[int], list[Jump]] = {}
    for jump in jumps:
        by_cases.setdefault(frozenset(jump.rows), []).append(jump)
    return (_point(review, together) for together in by_cases.values())
