"""Which measures mean the same in two runs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from music_eval.compare.pairing import Pairing
from music_eval.compare.references import References
from music_eval.core.metric import signature_differences
from music_eval.reports.record import ReportRecord


def _numbers(version: object) -> list[int]:
    """Return a version such as ``2`` or ``1.10`` in a form that can be ordered; else nothing."""
    is_numbered = re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18})*", str(version))
    return list(map(int, str(version).split("."))) if is_numbered else []


def _lies_between(first: str, version: str | None, last: str | None) -> bool:
    low, middle, high = map(_numbers, (first, version, last))
    return low <= middle <= high if low and middle and high else version == first


def _vouched_for(metric: str, voucher: ReportRecord, other: ReportRecord) -> Iterator[str]:
    """Yield the measures that `voucher` declares to be unchanged since the version of `other`."""
    version, theirs = (report.head["metrics"][metric]["version"] for report in (voucher, other))
    for path, measure in voucher.declarations.items():
        is_shared = path.startswith(f"{metric}.") and path in other.declarations
        if is_shared and measure.same_since and _lies_between(measure.same_since, theirs, version):
            yield path


def _settings(signature: str) -> str:
    return re.sub(r"\|version:[^|]*", "", signature)


def unchanged_measures(metric: str, one: ReportRecord, other: ReportRecord) -> set[str]:
    """Return the measures that give the same number in two runs of other versions of a metric."""
    first, second = (report.head["metrics"][metric] for report in (one, other))
    # A set's measures are reduced anew from stored features, which nothing vouches for.
    if _settings(first["signature"]) != _settings(second["signature"]) or first.get("of_set"):
        return set()
    return {*_vouched_for(metric, one, other), *_vouched_for(metric, other, one)}


class Comparable:
    """What two runs can be compared on.

    Attributes
    ----------
    refusals : metric → why it cannot be compared as a whole
    unchanged : the measures of those metrics that can, as only the version differs and they
        give the same number in both
    """

    def __init__(self, baseline: ReportRecord, candidate: ReportRecord, pairing: Pairing) -> None:
        before, after = baseline.head["metrics"], candidate.head["metrics"]
        self.refusals = {name: "only the candidate has it" for name in after if name not in before}
        self.unchanged: set[str] = set()
        pairs = zip(baseline.columns.ids, enumerate(pairing.partners.tolist()), strict=True)
        rows = {case_id: pair for case_id, pair in pairs if pair[1] >= 0}
        ours, theirs = ({key: [pair[side]] for key, pair in rows.items()} for side in (0, 1))
        for name, entry in before.items():
            if name not in after:
                self.refusals[name] = "the candidate did not run it"
            elif why := References(baseline, name, ours).difference(
                References(candidate, name, theirs)
            ):
                self.refusals[name] = why
            elif (old := entry["signature"]) != (new := after[name]["signature"]):
                self.refusals[name] = signature_differences(old, new)
                self.unchanged |= unchanged_measures(name, baseline, candidate)

    def refusal(self, path: str) -> str | None:
        """Return why a measure cannot be compared, or None if it can."""
        return None if path in self.unchanged else self.refusals.get(path.partition(".")[0])
