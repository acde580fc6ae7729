"""Which raters of a MOS or MUSHRA study break their method's published rules."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from music_eval.core.wording import counted, joined
from music_eval.listening.analysis.hearing import listened_seconds, unheard_trials
from music_eval.listening.analysis.numbers import rounded
from music_eval.listening.analysis.panel import Panel, Rating
from music_eval.listening.study import MID_ANCHOR, MUSHRA_SCALE, Data, Study

K = TypeVar("K", bound=Hashable)

# Microsoft's P.808 toolkit: how far a rating may miss, and how much a session's must vary.
_TOLERANCES = {"gold": 1, "trap": 0}
_LEAST_VARIANCE = 0.1
# The toolkit's sessions have ten clips; a few equal ratings are no sign of anything.
_FEWEST_FOR_VARIANCE = 5
# ITU-R BS.1534-3, post-screening.
_HIGH_SCORE, _MOST_MISSES, _MOST_MISLED = 90, 0.15, 0.25
_OUTLIER_RANGES, _FEWEST_FOR_QUARTILES = 1.5, 4


@dataclass(frozen=True)
class Screening:
    """The outcome of checking raters.

    Attributes
    ----------
    rules : what was checked, in a sentence
    rows : one for each rater, with their ``flags``
    blind_spot : why a bad rater could have gone unflagged, if that is likely
    """

    rules: str
    rows: list[Data]
    blind_spot: str | None = None


def _grouped(ratings: Iterable[Rating], key: Callable[[Rating], K]) -> dict[K, list[Rating]]:
    groups: dict[K, list[Rating]] = {}
    for rating in ratings:
        groups.setdefault(key(rating), []).append(rating)
    return groups


def _values(ratings: Iterable[Rating]) -> list[Any]:
    return [rating.value for rating in ratings]


def _row(panel: Panel, rater: str, tests: Sequence[Rating]) -> Data:
    trials = len({rating.trial for rating in tests})
    return {"rater_id": rater, "finished": panel.finished[rater], "trials": trials}


def with_hearing(screening: Screening, panel: Panel) -> Screening:
    """Add to each rater's row how long they listened, and flag those who rated unheard clips."""
    if panel.key is None:
        return screening
    answers, rows = {own["rater_id"]: own["answers"] for own in panel.responses}, []
    for row in screening.rows:
        own = answers[row["rater_id"]]
        skipped = unheard_trials(panel.key, own)
        heard = {"listened_seconds": listened_seconds(own), "clips_skipped": skipped}
        flag = f"did not hear every clip for the required time in {counted(skipped, 'trial')}"
        rows.append({**row, **heard, "flags": [*row["flags"], *([flag] if skipped else [])]})
    rule = "Anyone who rates a clip without hearing it for the required time is flagged too."
    return Screening(f"{screening.rules} {rule}", rows, screening.blind_spot)


def _missed(key: Study, rating: Rating) -> bool:
    expected = key.trial(rating.trial)["expected"].get(rating.criterion)
    return expected is not None and abs(rating.value - expected) > _TOLERANCES[rating.role]


def _mos_row(panel: Panel, key: Study, rater: str, own: Sequence[Rating]) -> Data:
    roles = _grouped(own, lambda rating: rating.role)
    row, flags = _row(panel, rater, roles["test"]), []
    for role in _TOLERANCES:
        checks = _grouped(roles.get(role, ()), lambda rating: rating.trial).values()
        missed = sum(any(_missed(key, rating) for rating in check) for check in checks)
        row.update({f"{role}_clips": len(checks), f"{role}_missed": missed})
        if missed:
            flags.append(f"missed {missed} of {counted(len(checks), f'{role} clip')}")
    criteria = _grouped(roles["test"], lambda rating: rating.criterion).values()
    variances = [
        statistics.variance(_values(c)) for c in criteria if len(c) >= _FEWEST_FOR_VARIANCE
    ]
    row["variance"] = rounded(max(variances, default=None))
    if variances and row["variance"] < _LEAST_VARIANCE:
        flags.append(f"ratings hardly vary (variance {row['variance']:.2g})")
    return {**row, "flags": flags}


def screen_mos(panel: Panel, key: Study, raters: Sequence[str]) -> Screening:
    """Apply the session rules of Microsoft's P.808 toolkit."""
    ratings = _grouped(panel.ratings, lambda rating: rating.rater)
    rows = [_mos_row(panel, key, rater, ratings[rater]) for rater in raters]
    rules = (
        "As in Microsoft's P.808 toolkit, a rater is flagged who misses a trap, rates a gold clip "
        "more than 1 from its known rating, or gives "
        f"ratings whose variance is under {_LEAST_VARIANCE}."
    )
    unchecked = sum(not (row["gold_clips"] or row["trap_clips"]) for row in rows)
    blind_spot = (
        f"{counted(unchecked, 'rater')} met no gold clip or trap, so random answers go unflagged"
    )
    return Screening(rules, rows, blind_spot if unchecked else None)


def screen_mushra(panel: Panel, raters: Sequence[str]) -> Screening:
    """Apply the post-screening of ITU-R BS.1534-3."""
    tests = panel.counted(panel.finished.keys() - set(raters))
    rows, by_rater = [], _grouped(tests, lambda rating: rating.rater)
    if panel.scale != MUSHRA_SCALE:
        rows = [{**_row(panel, rater, by_rater[rater]), "flags": []} for rater in raters]
        return Screening(
            "No rater is flagged.", rows, "the rules of ITU-R BS.1534-3 need scores from 0 to 100"
        )
    anchors = _grouped((r for r in tests if r.clip.system == MID_ANCHOR), lambda r: r.trial)
    excused = {
        trial
        for trial, own in anchors.items()
        if sum(value > _HIGH_SCORE for value in _values(own)) / len(own) > _MOST_MISLED
    }
    for rater in raters:
        systems = _grouped(by_rater[rater], lambda rating: rating.clip.system)
        hidden, anchor = systems.get(panel.hidden_reference or "", []), systems.get(MID_ANCHOR, [])
        low = sum(value < _HIGH_SCORE for value in _values(hidden))
        high = sum(v > _HIGH_SCORE for v in _values(r for r in anchor if r.trial not in excused))
        flags = [
            f"rated {what} {_HIGH_SCORE} on {misses} of {counted(len(rated), 'item')}"
            for what, misses, rated in (
                ("the hidden reference under", low, hidden),
                ("the 7 kHz anchor over", high, anchor),
            )
            if rated and misses / len(rated) > _MOST_MISSES
        ]
        counts = {"reference_under_90": low, "anchor70_over_90": high}
        rows.append({**_row(panel, rater, by_rater[rater]), **counts, "flags": flags})
    rules = (
        "As in ITU-R BS.1534-3, a rater is flagged who rates the hidden reference under 90, or the "
        "7 kHz anchor over 90, on more than 15 % of items."
    )
    if excused:
        rules += (
            f" The anchor of {counted(len(excused), 'item')} counts against nobody, "
            "because over 25 % of raters put it above 90."
        )
    needed = {"hidden reference": panel.hidden_reference, f"signal named {MID_ANCHOR}": anchors}
    absent = [f"no {name}" for name, found in needed.items() if not found]
    blind_spot = f"the ratings have {joined(absent)} to check raters by"
    return Screening(rules, rows, blind_spot if absent else None)


def outliers(ratings: Iterable[Rating]) -> Iterator[Data]:
    """Yield the scores over 1.5 interquartile ranges outside their clip's quartiles."""
    for clip, own in _grouped(ratings, lambda rating: rating.clip).items():
        if len(own) < _FEWEST_FOR_QUARTILES:
            continue
        low, median, high = np.percentile(_values(own), [25, 50, 75]).tolist()
        reach = _OUTLIER_RANGES * (high - low)
        for rating, value in zip(own, _values(own), strict=True):
            if not low - reach <= value <= high + reach:
                yield {
                    "rater_id": rating.rater,
                    "item": clip.case_id,
                    "system": clip.system,
                    "rating": value,
                    "median": rounded(median),
                }
