"""MMAU and MMAR, which share their layout and their scorer: choices, and an answer in words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.records import Fields, Record
from music_eval.kinds.questions.audio_layout import first_existing
from music_eval.kinds.questions.cells import list_in
from music_eval.kinds.questions.question import LETTERS, Question

# Task → the key under which its scorer looks for a reply.
REPLY_KEYS = {"MMAU": "model_output", "MMAR": "answer_prediction"}
_OTHER_REPLY_KEY = "model_prediction"  # as in many published predictions for MMAU
DOMAINS = (
    *("sound", "music", "speech"),
    *("mix-sound-music", "mix-sound-speech", "mix-music-speech", "mix-sound-music-speech"),
)
# Our label → the keys of a row that give it.
LABELS = {
    "domain": ("task", "modality"),
    "difficulty": ("difficulty",),
    "category": ("category",),
    "sub_category": ("sub-category",),
}
_WORD = re.compile(r"\w+")
_INSTRUCTION = "Reply with the full text of exactly one of these choices, and nothing else:"


def is_mmau_row(row: Fields) -> bool:
    return "choices" in row and "question" in row


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def answer_letter(question: Question) -> str:
    """Return the letter of the option that is the answer; the answer itself if none is."""
    answer = question.answers[0]
    for spelling in (str.strip, _words):
        for letter, option in zip(LETTERS, question.options, strict=False):
            if spelling(option) == spelling(answer) and spelling(answer):
                return letter
    return f'"{answer}"'


def official_choice(question: Question, reply: str) -> str | None:
    """Return the option whose words are all in the reply, which has none from another option.

    The right answer is tried first, as the scorer tries nothing else.
    """
    said = _words(reply)
    options = list(map(_words, question.options))
    offered = said & frozenset().union(*options)
    tried = [
        (answer_letter(question), _words(question.answers[0])),
        *zip(LETTERS, options, strict=False),
    ]
    return next((letter for letter, words in tried if said and offered <= words <= said), None)


def _choices(value: Any) -> list[str]:
    choices = list_in(value) or []
    if not 2 <= len(choices) <= len(LETTERS):
        raise InputError(f'"choices" must list 2 to {len(LETTERS)} options, found {quoted(value)}')
    return list(map(str, choices))


def _audio_name(row: Mapping[str, object]) -> str:
    return str(row.get("audio_id") or row.get("audio_path") or "")


def mmau_audio(row: Fields, root: Path) -> Path:
    """Return a row's audio below the benchmark's folder, or in one flat folder."""
    name = Path(_audio_name(row))
    return first_existing([root / name, root / name.name])


def _prompt(question: str, choices: Sequence[str]) -> str:
    # Without letters, because the scorer counts a bare letter as wrong.
    return "\n".join([question, _INSTRUCTION, *(f"- {choice}" for choice in choices)])


def mmau_record(row: Fields) -> Record:
    """Return the manifest fields, but for the id, of a row with or without a reply."""
    task = "MMAR" if "modality" in row or REPLY_KEYS["MMAR"] in row else "MMAU"
    choices, text = _choices(row["choices"]), str(row["question"])
    if row.get("answer") in (None, ""):
        raise InputError('has no "answer"; a split whose answers are withheld cannot be scored')
    keys = (REPLY_KEYS[task], *REPLY_KEYS.values(), _OTHER_REPLY_KEY)
    reply = next((str(row[key]) for key in keys if row.get(key) is not None), None)
    facts = {
        key: value
        for key, value in row.items()
        if key not in (*keys, "question", "choices", "answer") and isinstance(value, str | int)
    }
    if "sub_category" in facts:  # as a CSV table's heading is read
        facts["sub-category"] = facts.pop("sub_category")
    labels = {
        label: str(facts[key]).strip()
        for label, own_keys in LABELS.items()
        for key in own_keys
        if str(facts.get(key, "")).strip()
    }
    return {
        "prompt": _prompt(text, choices),
        "question": {
            "task": task,
            "text": text,
            "options": choices,
            "answer": str(row["answer"]),
            "row": facts,
        },
        "response": reply,
        "source": _audio_name(row).strip() or None,
        "labels": {"task": task, **labels},
    }


def mmau_row(record: Fields, question: Question, reply: str) -> Record:
    """Return a manifest line in its benchmark's format: the inverse of `mmau_record`."""
    return {
        "id": record["id"],
        **(record["question"].get("row") or {}),
        "question": question.text,
        "choices": list(question.options),
        "answer": question.answers[0],
        REPLY_KEYS[question.task]: reply,
    }
