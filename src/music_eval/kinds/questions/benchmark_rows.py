"""Rows of the benchmarks' tables and prediction files, as lines of our manifest."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.records import Fields, Record
from music_eval.kinds.questions.official import MUCHOMUSIC_CUE, PARSED_FIELDS, tidy
from music_eval.kinds.questions.question import ANSWERED_IN_WORDS, LETTERS, TASKS

REPLY_FIELDS = ("generated_text", "model_prediction_text")


def listed(value: Any) -> list[str]:
    """Return a cell that holds a list, a list's Python or JSON text, one item, or nothing."""
    if isinstance(value, str):
        if not value.lstrip().startswith("["):
            return [text] if (text := _item_text(value)) else []
        try:
            value = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError, MemoryError, RecursionError):
            raise InputError(f"expected a list such as ['melody'], found {quoted(value)}") from None
    value = value.tolist() if hasattr(value, "tolist") else value
    items = value if isinstance(value, (list, tuple)) else [value]
    return [text for text in map(_item_text, map(str, items)) if text]


@lru_cache(maxsize=1024)  # the same few labels fill a whole table
def _item_text(text: str) -> str:
    return text.strip() if tidy(text) else ""


def track_id(value: Any) -> str:
    """Return a MusTBench track id without folders, URL tails, ``.mp3`` or a float's ``.0``."""
    name = re.split(r"[/\\]", re.split(r"[?#]", tidy(value))[0])[-1]
    return re.sub(r"(?<=\d)\.0$", "", re.sub(r"(?i)\.mp3$", "", name))


def _labels(**values: Any) -> Record:
    return {name: items for name, value in values.items() if (items := listed(value))}


def muchomusic_prompt(question: str, options: Sequence[str], examples: Sequence[str] = ()) -> str:
    """Return the official prompt, in which every space counts."""
    shown = "".join(
        f"({letter}) {option} " for letter, option in zip(LETTERS, options, strict=False)
    )
    lead = " ".join(examples) + "\n " if examples else ""
    return f"{lead}Question: {question}\n Options: {shown}\n {MUCHOMUSIC_CUE} "


def muchomusic_record(row: Fields) -> Record:
    """Return the manifest fields, but for the id, of a row in the official format."""
    options, order = row.get("answers"), row.get("answer_orders")
    if not (
        isinstance(options, list)
        and isinstance(order, list)
        and len(order) == len(options)
        and 0 in order[: len(LETTERS)]
    ):
        raise InputError(
            '"answers" and "answer_orders" must be equally long lists, and the order must hold 0'
        )
    prompt, reply = str(row.get("prompt") or ""), row.get("model_output")
    text = prompt.rpartition("Question:")[2].rpartition("Options:")[0].strip()
    knowledge, reasoning = listed(row.get("knowledge")), listed(row.get("reasoning"))
    dimension = [name for name, own in (("knowledge", knowledge), ("reasoning", reasoning)) if own]
    facts = {
        key: row.get(key)
        for key in ("id", "dataset", "genre", "audio_path", "question_id")
        if key in row
    }
    return {
        "prompt": prompt,
        "question": {
            "task": "MCQ",
            "text": text,
            "options": options,
            "answer": LETTERS[order.index(0)],
            "order": order,
            "row": {**facts, "knowledge": knowledge, "reasoning": reasoning},
        },
        "response": None if reply is None else str(reply),
        "source": tidy(row.get("id")) or None,
        "labels": _labels(
            task="MCQ",
            dimension=dimension,
            knowledge=knowledge,
            reasoning=reasoning,
            genre=[row.get("genre")],
            dataset=row.get("dataset"),
            model=row.get("model"),
        ),
    }


def muchomusic_row(record: Fields) -> Record:
    """Return a manifest line in the official format: the inverse of `muchomusic_record`."""
    question, facts = record["question"], record["question"].get("row", {})
    return {
        "id": facts.get("id", record["id"]),
        "prompt": record.get("prompt"),
        "answers": question["options"],
        "answer_orders": question.get("order"),
        **{
            key: facts.get(key)
            for key in ("dataset", "genre", "reasoning", "knowledge", "audio_path")
        },
        "model_output": record.get("response") or "",
    }


def mustbench_record(row: Fields) -> Record:
    """Return the manifest fields, but for the id, of a table row or an official prediction."""
    task = tidy(row.get("task")).upper()
    if task not in TASKS or task in ("MCQ", *ANSWERED_IN_WORDS):
        raise InputError(
            f'"task" must be TSG, LTR, TAD, GTO or MTR, found {quoted(row.get("task"))}'
        )
    answers = (
        listed(row.get("reference_answers"))
        or listed(row.get("answers"))
        or listed([row.get("answer")])
    )
    replies = [
        str(row[key]) for key in (*REPLY_FIELDS, *PARSED_FIELDS[:2]) if row.get(key) is not None
    ]
    facts = {
        key: tidy(row.get(key)) or None
        for key in ("id", "track_id", "category", "qa_type", "split")
    }
    question = {
        "task": task,
        "text": str(row.get("question") or ""),
        "answers": answers,
        "row": facts,
    }
    if replies:
        question["parsed"] = {key: row[key] for key in PARSED_FIELDS if key in row}
    return {
        "question": question,
        "response": next(filter(None, replies), "") if replies else None,
        "source": track_id(row.get("track_id")) or None,
        "labels": _labels(task=task, qa_type=facts["qa_type"], category=[facts["category"]]),
    }
