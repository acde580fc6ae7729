"""`prepare_qa`: from a benchmark table to a manifest of prompts."""

from __future__ import annotations

import os
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError, InputErrors, UsageError, quoted
from music_eval.core.files import relative_path, write_json, write_records
from music_eval.core.records import Fields, Record
from music_eval.core.text import StrPath
from music_eval.kinds.questions.asking.tables import TableSource, read_benchmark_table
from music_eval.kinds.questions.audio_layout import muchomusic_audio, mustbench_audio
from music_eval.kinds.questions.benchmark_rows import (
    muchomusic_prompt,
    muchomusic_record,
    muchomusic_row,
    mustbench_record,
)
from music_eval.kinds.questions.cells import listed, tidy
from music_eval.kinds.questions.grading import references
from music_eval.kinds.questions.mmau import DOMAINS, mmau_audio, mmau_record
from music_eval.kinds.questions.question import TASKS, parse_question

# Task → (what to do, the form of the answer, a token limit with room to spare).
_MUSTBENCH_TASKS = {
    "TSG": ("Say when the named source is first or last heard.", "one time as M:SS", 32),
    "LTR": (
        "Choose the description of the change at the given time.",
        "one letter from A to D",
        32,
    ),
    "TAD": (
        "Describe how the music changes at the given time.",
        "a description without timestamps",
        256,
    ),
    "GTO": ("Choose the order in which the three changes occur.", "one letter from A to F", 32),
    "MTR": (
        "Find the stretches of highest or lowest arousal, which is the music's energy and "
        "intensity.",
        "intervals as M:SS-M:SS, separated by commas",
        128,
    ),
}


def unique_ids(records: Iterable[Record]) -> list[Record]:
    """Return the records; an id that comes again gets ``#2``, ``#3`` and so on."""
    seen: set[str] = set()
    counts: dict[str, int] = {}
    unique = []
    for record in records:
        name = first = record["id"]
        while name in seen:
            counts[first] = counts.get(first, 1) + 1
            name = f"{first}#{counts[first]}"
        seen.add(name)
        unique.append({**record, "id": name})
    return unique


def chosen_tasks(tasks: Iterable[str]) -> set[str]:
    """Return the tasks and domains asked for, in upper case; all tasks if none is named."""
    chosen = {task.strip().upper() for task in tasks}
    if unknown := chosen - TASKS.keys() - set(map(str.upper, DOMAINS)):
        raise UsageError(
            f"unknown task {quoted(min(unknown))}; choose from {', '.join((*TASKS, *DOMAINS))}"
        )
    return chosen or set(TASKS)


def is_chosen(task: str, labels: Fields, chosen: set[str]) -> bool:
    return task in chosen or any(name.upper() in chosen for name in listed(labels.get("domain")))


def _mmau(row: Fields, number: int, root: Path | None) -> Iterator[Record]:
    yield {
        "id": tidy(row.get("id")) or f"row-{number}",
        "audio": root and mmau_audio(row, root),
        **mmau_record(row),
        "response": None,
    }


def _mustbench(row: Fields, number: int, root: Path | None) -> Iterator[Record]:
    record = mustbench_record(row)
    question = record["question"]
    duty, form, tokens = _MUSTBENCH_TASKS[question["task"]]
    question["system"] = (
        f"You are an expert in music analysis. {duty} Reply with the single line "
        f"ANSWER: <value>, where the value is {form}. Give no explanation and use no markdown."
    )
    question["max_tokens"] = tokens
    text = question["text"]
    yield {
        "id": tidy(row.get("id")) or f"row-{number}",
        "audio": root and mustbench_audio(root, record["source"] or ""),
        "prompt": text if text.lstrip().lower().startswith("question:") else f"Question:\n{text}",
        **record,
    }


@dataclass(frozen=True)
class _Shuffler:
    generator: random.Random
    cyclic: bool
    distractors: Sequence[int]
    examples: Sequence[str]

    def records(self, row: Fields, number: int, root: Path | None) -> Iterator[Record]:
        columns = ["correct_answer", *(f"distractor_{at}_answer" for at in self.distractors)]
        for blank in (column for column in ("question", *columns) if row.get(column) in (None, "")):
            raise InputError(f'"{blank}" is empty')
        options = [str(row[column]) for column in columns]
        order = self.generator.sample(range(len(options)), len(options))
        identifier = tidy(row.get("dataset_identifier")).removesuffix(".0")
        audio_id, official_path, audio = muchomusic_audio(
            tidy(row.get("dataset")), identifier, root
        )
        name = tidy(row.get("question_id")) or f"row-{number}"
        for turn in range(len(options) if self.cyclic else 1):
            turned = order[turn:] + order[:turn]
            shown = [options[at] for at in turned]
            official = {
                **{key: row.get(key) for key in ("dataset", "genre")},
                "id": audio_id,
                "question_id": name,
                "prompt": muchomusic_prompt(row["question"], shown, self.examples),
                "answers": shown,
                "answer_orders": turned,
                "knowledge": row.get("music_knowledge"),
                "reasoning": row.get("music_reasoning"),
                "audio_path": official_path,
            }
            yield {
                "id": f"{name}-order{turn + 1}" if self.cyclic else name,
                "audio": audio,
                **muchomusic_record(official),
            }


def prepare_qa(
    table: TableSource,
    *,
    audio_root: StrPath | None = None,
    allow_missing_audio: bool = False,
    tasks: Iterable[str] = (),
    seed: int = 0,
    orders: str = "shuffled",
    distractors: Sequence[int] = (1, 2, 3),
    examples: Sequence[str] = (),
    output: StrPath | None = None,
    official: StrPath | None = None,
) -> list[Record]:
    """Return a manifest line per question, with its prompt, and write them to `output`.

    Parameters
    ----------
    table : MuChoMusic, MusTBench, MMAU or MMAR as a CSV, Parquet or JSON file, or as any
        iterable of rows, such as a Hugging Face dataset
    audio_root : the folder of the audio, in the benchmark's layout or flat
    allow_missing_audio : keep rows whose audio is absent
    tasks : keep only these tasks, or these domains of MMAU and MMAR, such as ``music``
    seed, orders, distractors, examples : MuChoMusic's option order (``shuffled``, or ``cyclic``
        for every rotation of it), which distractors to show, and in-context examples
    output : the manifest of prompts to write
    official : where to write MuChoMusic's official input format too

    Returns
    -------
    One manifest line for each question and order of its options.

    Raises
    ------
    InputError : the table is of no known benchmark, a row is faulty, or its audio is absent
    UsageError : a task is unknown, or an option does not belong to this benchmark
    """
    are_distinct = 0 < len(distractors) == len({1, 2, 3}.intersection(distractors))
    if orders not in ("shuffled", "cyclic") or not are_distinct:
        raise UsageError(
            "orders is shuffled or cyclic, and distractors are distinct numbers from 1 to 3"
        )
    read, wanted = read_benchmark_table(table), chosen_tasks(tasks)
    is_muchomusic = read.benchmark == "muchomusic"
    if not is_muchomusic and (official or examples or orders == "cyclic" or len(distractors) < 3):
        raise UsageError(
            "option orders, distractors, examples and the official input are MuChoMusic's"
        )
    shuffler = _Shuffler(random.Random(seed), orders == "cyclic", distractors, examples)
    build = {"muchomusic": shuffler.records, "mustbench": _mustbench, "mmau": _mmau}[read.benchmark]
    root, start = None if audio_root is None else Path(audio_root), Path(output or ".").parent
    records, errors = [], []
    for number, (line, row) in enumerate(read.rows, 1):
        try:
            for record in build(row, number, root):
                references(parse_question(record["question"]))
                if not is_chosen(record["question"]["task"], record["labels"], wanted):
                    continue
                if record["audio"] and not (allow_missing_audio or os.path.isfile(record["audio"])):
                    raise InputError(
                        f"no audio at {record['audio']}; check --audio-root, or pass "
                        "--allow-missing-audio"
                    )
                record["audio"] = record["audio"] and relative_path(record["audio"], start)
                record["question"]["seed"] = seed if is_muchomusic else None
                records.append({key: value for key, value in record.items() if value is not None})
        except InputError as error:
            errors.append(InputError(error.cause, read.path, line))
    if errors or not records:
        raise InputErrors(errors or [InputError("has no row of these tasks", read.path)])
    records = unique_ids(records)
    if output is not None:
        write_records(output, records)
    if official is not None:
        write_json(official, list(map(muchomusic_row, records)))
    return records
