"""Leaving something out is never rewarded: what the share of a `LeftOut` record leads to."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from music_eval.core.errors import quoted, suggestion
from music_eval.core.evidence import Finding, LeftOut, Missing

CODE = "left_out"
MOST_NOTICED = 0.02
MOST_SCORED = 0.2


def _is_under(path: str, group: str) -> bool:
    return f"{path}.".startswith(f"{group}.")


def _percent(share: float) -> str:
    return f"{100 * share:.3g} %"


def check_left_out(record: LeftOut, declared: Collection[str]) -> None:
    """Raise `ValueError` for a share out of range, or a path that would protect no measure."""
    if not 0 <= record.share <= 1:
        raise ValueError(f"the share that is left out must be from 0 to 1, not {record.share}")
    if isinstance(record.paths, str):
        raise ValueError(f'the paths of LeftOut must be a tuple, such as ("{record.paths}",)')
    for group in record.paths:
        if not any(_is_under(path, group) for path in declared):
            raise ValueError(f"{quoted(group)} is not a measure{suggestion(group, declared)}")


def consequences(records: Sequence[LeftOut], scores: Sequence[str]) -> Iterator[Finding | Missing]:
    """Yield a finding for each record, and `Missing` for the scores that rest on too little."""

    def causes(path: str) -> list[LeftOut]:
        return [r for r in records if not r.paths or any(_is_under(path, g) for g in r.paths)]

    # Rounded, so that 2 s of 10 is a fifth whatever the floating-point error.
    totals = {path: round(min(1.0, sum(r.share for r in causes(path))), 9) for path in scores}
    for record in records:
        own = (total for path, total in totals.items() if record in causes(path))
        total = max(own, default=record.share)
        effect = ", which is too much to score the rest" if total > MOST_SCORED else ""
        yield Finding(
            CODE,
            "warning" if total > MOST_NOTICED else "notice",
            f"{record.what} ({_percent(total)} is left out{effect})",
            start_seconds=record.start_seconds,
            end_seconds=record.end_seconds,
        )
    for path, total in totals.items():
        if total > MOST_SCORED:
            what = "; ".join(record.what for record in causes(path))
            yield Missing(path, f"{_percent(total)} would be left out: {what}")
