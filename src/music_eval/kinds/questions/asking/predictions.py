"""Cases from a file of replies: a benchmark's official format, or our manifest."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations
from music_eval.core.errors import InputError, InputErrors
from music_eval.core.json_input import read_records
from music_eval.core.manifest import checked_case, make_case
from music_eval.core.records import Fields, Record
from music_eval.core.text import StrPath, is_path
from music_eval.kinds.questions.asking.prompts import prepare_qa, unique_ids
from music_eval.kinds.questions.asking.tables import TableSource, numbered_rows
from music_eval.kinds.questions.audio_layout import first_existing, mustbench_audio
from music_eval.kinds.questions.benchmark_rows import (
    REPLY_FIELDS,
    muchomusic_record,
    mustbench_record,
)
from music_eval.kinds.questions.cells import tidy
from music_eval.kinds.questions.mmau import is_mmau_row, mmau_audio, mmau_record
from music_eval.kinds.questions.official import PARSED_FIELDS
from music_eval.kinds.questions.question import question_key, questions_of
from music_eval.run.sources import load_manifest

Predictions = StrPath | Iterable[Fields]


@dataclass
class PredictionCases:
    """Cases, and the lines of rows that have no task or that repeat an earlier one."""

    cases: list[Case]
    without_task: list[int] = field(default_factory=list)
    repeated: list[int] = field(default_factory=list)


def _asked(row: Fields, record: Record) -> tuple[str, ...]:
    """Return what tells one row from another. MuChoMusic's id is only that of the track."""
    if row.get("id") is None:
        return (record["id"],)
    if "answer_orders" in row:
        return tuple(map(str, row.values()))
    question = record["question"]
    return record["id"], question["task"], question["text"], str(row.get("model"))


def _official_record(
    row: Fields, number: int, folder: Path, root: Path | None, needs_audio: bool
) -> Record:
    if is_mmau_row(row):
        audio = mmau_audio(row, root or folder)
        name = tidy(row.get("id")) or f"row-{number}"
        return {"id": name, **mmau_record(row), "audio": audio if os.path.isfile(audio) else None}
    if "answer_orders" in row:
        record = {"id": f"row-{number}", **muchomusic_record(row)}
    else:
        record = {"id": tidy(row.get("id")) or f"row-{number}", **mustbench_record(row)}
    written = tidy(row.get("audio_path"))
    if root is not None:
        by_id = mustbench_audio(root, record["source"] or "")
        record["audio"] = first_existing(
            [by_id, root / written, root / written.removeprefix("data/")]
        )
    elif written and os.path.exists(os.path.join(folder, written)):
        record["audio"] = folder / written
    elif written and (needs_audio or os.path.exists(written)):
        record["audio"] = written
    return record


def no_replies(predictions: Predictions) -> InputError:
    """Return the error for rows of which none has a reply under a key that we read."""
    return InputError(
        'holds no replies that we know: expected "model_output" for MuChoMusic or MMAU, '
        '"generated_text" for MusTBench, "answer_prediction" for MMAR, or a manifest with '
        '"question" and "response"; rename the key that holds them',
        predictions if is_path(predictions) else None,
    )


def prediction_cases(
    predictions: Predictions, audio_root: StrPath | None = None, *, needs_audio: bool = True
) -> PredictionCases:
    """Return a case per row, in order, and the rows that could not become one.

    Unless it `needs_audio`, a case names an official row's audio only if it is there to play.
    """
    path = os.fspath(predictions) if is_path(predictions) else None
    rows = numbered_rows(predictions) if path is None else read_records(path)
    if not rows:
        raise InputError("there are no predictions")
    if isinstance(rows[0][1].get("question"), Mapping):
        return PredictionCases(load_manifest(path) if path else [make_case(row) for _, row in rows])
    known = ("answer_orders", "choices", *REPLY_FIELDS, *PARSED_FIELDS)
    if not any(key in row for _, row in rows for key in known):
        raise no_replies(predictions)
    records, lines, errors = [], [], []
    found, asked = PredictionCases([]), set()
    root = None if audio_root is None else Path(audio_root)
    folder = Path(path or ".").parent
    for number, (line, row) in enumerate(rows):
        if not ("answer_orders" in row or is_mmau_row(row) or tidy(row.get("task"))):
            found.without_task.append(line)
            continue
        try:
            record = _official_record(row, number, folder, root, needs_audio)
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
            continue
        if (key := _asked(row, record)) in asked:
            found.repeated.append(line)
        else:
            asked.add(key)
            records.append(record)
            lines.append(line)
    if errors:
        raise InputErrors(errors)
    fields = Declarations()
    found.cases = [
        replace(checked_case(record, fields), manifest=path, line=line)
        for record, line in zip(unique_ids(records), lines, strict=True)
    ]
    return found


def lacking_cases(cases: list[Case], table: TableSource) -> list[Case]:
    """Return a case without a reply for each row of the table that the predictions lack."""
    cases = [case for case in cases if "question" in case]
    questions_of(cases)
    answered = Counter(question_key(case["question"]) for case in cases)
    records = prepare_qa(table)
    if not any(answered[question_key(record["question"])] for record in records):
        raise InputError("the benchmark table shares no question with the predictions")
    lacking = []
    for record in records:
        key = question_key(record["question"])
        answered[key] -= 1
        if answered[key] < 0:
            lacking.append(make_case({**record, "id": f"lacking-{record['id']}"}))
    return lacking
