"""One case's stored result, as the findings across clips read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from music_eval.reports.shapes import CaseResult

FEWEST_CLIPS = 5


@dataclass
class Clip:
    result: CaseResult

    def get(self, path: str) -> Any:
        """Return a measure's value; None if it is missing or its metric did not run."""
        value: Any = self.result["metrics"]
        for key in path.split("."):
            value = value.get(key) if value else None
        return value

    def sha256(self, field: str) -> str | None:
        file = self.result["inputs"].get(field)
        return file["sha256"] if file else None

    def warns_of(self, code: str) -> bool:
        return any(found["code"] == code for found in self.result["findings"])

    @cached_property
    def seconds(self) -> float | None:
        windows = self.get("temporal_consistency.windows")
        seconds: float | None = self.get("integrity.duration_seconds")
        return seconds or (windows[-1]["end_seconds"] if windows else None)

    @cached_property
    def signature(self) -> str | None:
        """Bits that are near for the same sound; failing those, the file's hash."""
        return self.get("temporal_consistency.sound_signature") or self.sha256("audio")


def share_in_words(count: int, total: int) -> str:
    """Return ``all 12 clips`` or ``9 of 12 clips``."""
    return f"all {total:,} clips" if count == total else f"{count:,} of {total:,} clips"
