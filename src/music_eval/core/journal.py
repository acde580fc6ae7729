"""A file that grows by one durable line at a time, so that a killed run can resume."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from music_eval.core.files import OutputError
from music_eval.core.json_input import parse_json
from music_eval.core.records import Fields
from music_eval.core.text import decode_text, read_bytes


def saved_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the number and the JSON value of each line that was written whole."""
    data = read_bytes(path)
    whole, _, tail = data.rpartition(b"\n")
    try:
        json.loads(tail)
    except ValueError:  # a kill can leave half a line, which was never counted as saved
        data = whole if tail.startswith(b"{") else data
    for number, line in enumerate(decode_text(data, path).split("\n"), 1):
        if line.strip():
            yield number, parse_json(line, path, line=number)


def append_line(path: Path, record: Fields) -> None:
    """Add a record, which is on disk when this returns."""
    try:
        with open(path, "ab") as file:
            file.write(json.dumps(record).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OutputError.at(path, error) from None
