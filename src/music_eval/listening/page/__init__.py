"""The page that raters see: one file, with its study, style and scripts inside."""

from __future__ import annotations

import math
import wave
from pathlib import Path

from music_eval.listening.criteria import question
from music_eval.listening.study import RESPONSE_VERSION, Data, Study
from music_eval.reports.html import render

_TEMPLATES = Path(__file__).with_name("templates")
# For the welcome page's estimate: how long people listen to a clip, and think about a question.
_USUAL_LISTENING_SECONDS, _SECONDS_PER_QUESTION = 30, 4
_MUSHRA_HEARINGS = 2


def _seconds(path: Path) -> float:
    """Return a clip's length. One that cannot be read is reported by the page that plays it."""
    try:
        with wave.open(str(path)) as file:
            return file.getnframes() / file.getframerate()
    except (OSError, EOFError, wave.Error):
        return _USUAL_LISTENING_SECONDS


def _trial(study: Study, trial: Data, folder: Path) -> Data:
    clips = []
    for name, file in study.clips(trial).items():
        seconds = _seconds(folder / file)
        clips.append(
            {
                "name": name,
                "file": file,
                "seconds": round(seconds, 3),
                "seconds_to_hear": round(study.seconds_to_hear(seconds), 3),
            }
        )
    shown: Data = {
        name: trial[name] for name in ("id", "prompt", "lyrics", "practice") if name in trial
    }
    return {**shown, "questions": study.questions(trial), "clips": clips}


def _minutes(study: Study, trials: list[Data]) -> int:
    """Return about how long a session takes."""
    hearings = _MUSHRA_HEARINGS if study.method == "mushra" else 1
    seconds = 0.0
    for trial in (trials[study.positions[name]] for name in study.orders[0]):
        seconds += _SECONDS_PER_QUESTION * len(trial["questions"]) + hearings * sum(
            max(clip["seconds_to_hear"], min(clip["seconds"], _USUAL_LISTENING_SECONDS))
            for clip in trial["clips"]
        )
    return math.ceil(seconds / 60)


def study_page(study: Study, folder: Path, *, served: bool) -> str:
    """Return a study's page. A `served` one knows that a server is there to save its answers."""
    trials = [_trial(study, trial, folder) for trial in study.trials]
    orders = [[study.positions[name] for name in order] for order in study.orders]
    worded = study.data.get("criteria_definitions", {})
    content = {
        "response_version": RESPONSE_VERSION,
        "study_id": study.id,
        "method": study.method,
        "served": served,
        "wording": {c: worded.get(c) or question(study.method, c) for c in study.criteria},
        "scale": study.data.get("scale"),
        "needs_whole_clip": study.data.get("min_listen_seconds", 0) is None,
        "sample_rate": study.data.get("sample_rate"),
        "trials": trials,
        "orders": orders,
    }
    practice = sum(bool(trials[at].get("practice")) for at in orders[0])
    counts = [len(order) - practice for order in orders]
    page = render(
        "study.html",
        folder=_TEMPLATES,
        title=study.data.get("title", "Listening study"),
        instructions=study.data.get("instructions", ""),
        study=content,
        fewest=min(counts),
        most=max(counts),
        practice=practice,
        minutes=_minutes(study, trials),
    )
    return "".join(page)


def locked_page() -> str:
    """Return the page for someone whose link lacks the token."""
    return "".join(render("locked.html", folder=_TEMPLATES, title="This link is incomplete"))
