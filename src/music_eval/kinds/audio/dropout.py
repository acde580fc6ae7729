"""The record of a silent gap."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from music_eval.core.evidence import Listed


@dataclass(frozen=True)
class Dropout(Listed):
    """A silent gap, listed in a result's ``dropouts``."""

    key: ClassVar[str] = "dropouts"

    start_seconds: float
    end_seconds: float
    duration_seconds: float
