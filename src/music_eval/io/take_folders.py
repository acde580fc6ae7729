"""What marks a folder as one that `generate` wrote."""

from __future__ import annotations

import os
from pathlib import Path

from music_eval.core.text import StrPath

MANIFEST, JOURNAL, REPEATS = "manifest.jsonl", ".takes.jsonl", "repeats"


def is_take_folder(path: StrPath) -> bool:
    return os.path.isfile(Path(path, JOURNAL))
