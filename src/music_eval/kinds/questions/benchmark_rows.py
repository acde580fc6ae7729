"""Rows of the benchmarks' tables and prediction files, as lines of our manifest, and back."""

from __future__ import annotations

from collections.abc import Sequence

from music_eval.core.errors import InputError, quoted
from music_eval.core.records import Fields, Record
from music_eval.kinds.questions.cells import listed, tidy, track_id
from music_eval.kinds.questions.mmau import mmau_row
from music_eval.kinds.questions.official import (
    MUCHOMUSIC_CUE,
    PARSED_FIELDS,
    is_failed_call,
    mustbench_parsed_fields,
)
from music_eval.kinds.questions.question import ANSWERED_IN_WORDS, LETTERS, TASKS, parse_question

REPLY_FIELDS = ("generated_text", "model_prediction_text")
_MUCHOMUSIC_FACTS = ("id", "dataset", "genre", "audio_path", "question_id")


def _labels(**values: list[str]) -> Record:
    return {name: items for name, items in values.items() if items}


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
    facts = {key: row[key] for key in _MUCHOMUSIC_FACTS if key in row}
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
            task=["MCQ"],
            dimension=dimension,
            knowledge=knowledge,
            reasoning=reasoning,
            genre=listed([row.get("genre")]),
            dataset=listed(row.get("dataset")),
            model=listed(row.get("model")),
        ),
    }


def muchomusic_row(record: Fields) -> Record:
    """Return a manifest line in the official format: the inverse of `muchomusic_record`."""
    question, facts = record["question"], record["question"].get("row") or {}
    return {
        "id": facts.get("id", record["id"]),
        "prompt": record.get("prompt"),
        "answers": list(parse_question(question).options),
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
        "labels": _labels(
            task=[task], qa_type=listed(facts["qa_type"]), category=listed([facts["category"]])
        ),
    }


def official_row(record: Fields, number: int) -> Record:
    """Return a saved reply in its benchmark's own prediction format."""
    question, reply = parse_question(record["question"]), record["response"]
    if question.task == "MCQ":
        return muchomusic_row(record)
    if question.task in ANSWERED_IN_WORDS:  # the words of an error could match an option
        return mmau_row(record, question, "" if is_failed_call(reply) else reply)
    return {
        "id": record["id"],
        **(record["question"].get("row") or {}),
        "task": question.task,
        "question": question.text,
        "answer": question.answers[0],
        **dict.fromkeys(("answers", "reference_answers"), question.answers),
        "row_index": number,
        "source_type": "mustbench",
        "model_id": record["extra"]["reply"]["settings"]["model"],
        "audio_path": record.get("audio"),
        **dict.fromkeys(REPLY_FIELDS, reply),
        **mustbench_parsed_fields(question.task, reply),
    }
