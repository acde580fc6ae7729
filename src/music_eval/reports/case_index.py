"""The light record of every case, from which a page lists, searches, filters and sorts."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final

from music_eval.core.arrays import FloatArray
from music_eval.core.measure import Measure
from music_eval.core.outcome import FindingData
from music_eval.core.wording import counted
from music_eval.reports.shapes import CaseResult
from music_eval.reports.spool import Spool
from music_eval.reports.wording import change_unit

_MOST_COLUMN_VALUES = 1_500_000
_MOST_FINDINGS_PER_CASE = 20
_MOST_SEARCHED_CHARACTERS = 16_000_000
FIRST_COLUMNS = 3
_LARGEST_FLOAT32 = 3e38
_TIMES: Final = ("start_seconds", "end_seconds")

Members = Mapping[str, Mapping[str, Sequence[int]]]


def _listed(groups: Members) -> list[Any]:
    return [(name, sorted(rows.items())) for name, rows in sorted(groups.items())]


class CaseIndex:
    """Collects cases in any order. Texts and kinds of finding repeat, so each is stored once."""

    def __init__(self, length: int) -> None:
        self._cases = Spool(length)
        self._texts: dict[str, int] = {}
        self._searched_characters = self._unsearched = 0
        self._kinds: dict[tuple[str, str, str], int] = {}

    def _finding(self, found: FindingData) -> list[Any]:
        key = (found["severity"], found["source"], found["code"])
        times = [found[name] for name in _TIMES if name in found]
        return [self._kinds.setdefault(key, len(self._kinds)), found["message"], *times]

    def _text(self, text: str) -> int:
        self._searched_characters += 0 if text in self._texts else len(text)
        return self._texts.setdefault(text, len(self._texts))

    def add(
        self,
        row: int,
        result: CaseResult,
        status: str,
        findings: Sequence[FindingData],
        files: Iterable[Sequence[Any]],
        texts: Sequence[str],
    ) -> None:
        """A file is (address, path as written), and for a playable one its `SoundLinks.place`.

        `texts` are what a search also finds the case by.
        """
        if texts and self._searched_characters > _MOST_SEARCHED_CHARACTERS:
            texts, self._unsearched = (), self._unsearched + 1
        prompt, searched = self._text(result.get("prompt") or ""), self._text(" ".join(texts))
        listed = [self._finding(found) for found in findings[:_MOST_FINDINGS_PER_CASE]]
        self._cases[row] = [result["id"], status, prompt, listed, list(files), searched]

    def data(
        self,
        *,
        groups: Members,
        facets: Members,
        paths: Sequence[str],
        values: Callable[[str], FloatArray],
        declarations: Mapping[str, Measure],
        notes: Iterable[str],
        shown: int = FIRST_COLUMNS,
    ) -> dict[str, object]:
        """Return the index, with a column for as many of `paths` as fit, and `shown` open."""
        kept = paths[: max(1, _MOST_COLUMN_VALUES // max(1, len(self._cases)))]
        if len(kept) < len(paths):
            notes = [*notes, f"{counted(len(paths) - len(kept), 'measure')} had no room here."]
        if self._unsearched:
            notes = [*notes, f"Search omits the texts of {counted(self._unsearched, 'case')}."]

        def column(path: str) -> str:
            numbers = values(path).clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32).astype("<f4")
            return base64.b64encode(numbers.tobytes()).decode()

        return {
            "cases": self._cases,
            "texts": list(self._texts),
            "kinds": list(self._kinds),
            "groups": _listed(groups),
            "facets": _listed(facets),
            "columns": {path: column(path) for path in kept},
            "first_columns": kept[:shown],
            "declarations": {
                path: {**measure.to_data(), "change_unit": change_unit(measure.unit)}
                for path, measure in declarations.items()
            },
            "note": " ".join(filter(None, notes)),
        }
