"""Pieces that the sections of all methods share."""

from __future__ import annotations

from collections.abc import Sequence

from music_eval.core.views import Estimate
from music_eval.listening.study import Data
from music_eval.reports.sections import CellValue

CORRECTION = (
    "A p value is corrected for all pairs and criteria together, by Holm's method. An interval "
    "is not, so a pair can be undecided although its interval leaves out {}."
)


def heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def figure(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals)


def interval(ends: Sequence[float | None] | None, decimals: int) -> str | None:
    known = [round(end, decimals) + 0.0 for end in ends or () if end is not None]
    return " to ".join(f"{end:.{decimals}f}" for end in known) or None


def estimate(
    label: str, value: float, ends: Sequence[float] | None, decimals: int, note: str = ""
) -> Estimate:
    low, high = (figure(end, decimals) for end in ends) if ends else (None, None)
    return Estimate(label, figure(value, decimals), low, high, note=note)


def decision(pair: Data) -> list[CellValue]:
    """Return the cells of a pair's corrected p value and outcome."""
    p_value = pair["p_adjusted"]
    shown = None if p_value is None else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [shown, f"{pair['winner']} wins" if pair["winner"] else "cannot tell"]
