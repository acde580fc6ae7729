"""`run_qa`: getting a reply to every prompt, and never asking twice for one that is saved."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.errors import InputErrors, MusicEvalError, UsageError
from music_eval.core.files import relative_path, write_json, write_records
from music_eval.core.manifest import case_error
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.kinds.questions.asking.predictions import Predictions, prediction_cases
from music_eval.kinds.questions.asking.prompts import chosen_tasks, is_chosen
from music_eval.kinds.questions.asking.reply_file import ReplyFile
from music_eval.kinds.questions.benchmark_rows import official_row
from music_eval.kinds.questions.question import questions_of
from music_eval.kinds.questions.request import FunctionResponder, Reply, Request, Responder
from music_eval.run.calls import as_finished
from music_eval.run.progress import with_progress

CONTROLS = ("no-audio", "noise")
_DEFAULT_TOKENS = 512


@dataclass(frozen=True)
class QaRun:
    """How many of the chosen questions were answered now, were saved before, or were not.

    Attributes
    ----------
    answered : questions that got a whole reply in this run
    resumed : questions whose reply was saved before
    errors : id → why its call failed, or its reply was empty or cut
    unasked : questions that were left when the run stopped
    notes : a remark on answers, such as how much audio the model heard → how many it concerns
    """

    answered: int
    resumed: int
    errors: dict[str, str]
    unasked: int
    notes: dict[str, int]


def _prompt_hash(case: Case) -> str:
    audio_name = Path(case.written_path("audio") or "").name
    asked = [case.prompt, case["question"].get("system"), audio_name]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()


def _preflight(cases: Sequence[Case], control: str | None, skip_absent: bool) -> None:
    errors = [
        case_error(case, 'it needs a "prompt"; prepare-qa writes them')
        for case in cases
        if not case.prompt
    ]
    for case in cases if control != "no-audio" else ():
        if (path := case.path("audio")) is None:
            remedy = "give prepare-qa an --audio-root, or pass --control no-audio"
            errors.append(case_error(case, f"no audio; {remedy}"))
        elif not skip_absent and not os.path.isfile(path):
            remedy = "--continue-on-error counts it as failed"
            errors.append(case_error(case, f"no audio at {path}; {remedy}"))
    if errors:
        raise InputErrors(errors)


def _record(case: Case, folder: Path) -> Record:
    record = {
        "id": case.id,
        **case.fields,
        "labels": case.labels,
        "expectations": case.expectations,
    }
    record["question"] = {key: value for key, value in case["question"].items() if key != "parsed"}
    if path := case.path("audio"):
        record["audio"] = relative_path(path, folder)
    return {key: value for key, value in record.items() if value != {}}


def _request(case: Case, control: str | None, max_tokens: int) -> Request:
    audio = None if control == "no-audio" else case.path("audio")
    system = case["question"].get("system")
    return Request(case.id, str(case.prompt), system, audio, max_tokens, control == "noise")


def _replies(
    responder: Responder, requests: Sequence[Request], keep_going: bool
) -> Iterator[tuple[Request, Reply | str]]:
    """Yield each reply, or the text of its error, as it comes."""
    size = responder.batch_size
    batches = [requests[first : first + size] for first in range(0, len(requests), size)][::-1]

    def outcomes(batch: Sequence[Request]) -> list[tuple[Request, Reply | str]]:
        try:
            return list(zip(batch, responder.answer(batch), strict=True))
        except (Exception, SystemExit) as error:
            if len(batch) > 1:  # one bad clip must not fail its neighbours
                return [outcome for request in batch for outcome in outcomes([request])]
            kind = "" if isinstance(error, MusicEvalError) else f"{type(error).__name__}: "
            return [(batch[0], f"{kind}{error}")]

    def unasked() -> Iterator[Sequence[Request]]:
        while batches:
            yield batches.pop()

    for done in as_finished(outcomes, unasked(), responder.concurrency):
        yield from done
        if not keep_going and any(isinstance(reply, str) for _, reply in done):
            batches.clear()


def run_qa(
    prompts: Predictions,
    model: Responder | Callable[[Request], str],
    output: StrPath,
    *,
    tasks: Iterable[str] = (),
    num_samples: int | None = None,
    control: str | None = None,
    max_tokens: int | None = None,
    continue_on_error: bool = False,
    preflight_only: bool = False,
    official: StrPath | None = None,
    progress: bool = False,
) -> QaRun:
    """Ask every question that `output` has no reply to yet; rows that failed are asked again.

    An empty reply, or one that is cut at the token limit, counts as failed but stops no run.

    Parameters
    ----------
    prompts : from `prepare_qa`, or MuChoMusic's official input
    model : an `Endpoint`, a `LocalModel`, or a function from a `Request` to the reply's text
    output : the file of replies, which grows as they come
    tasks : ask only these tasks, or these domains of MMAU and MMAR, such as ``music``
    num_samples : ask only the first so many
    control : ``no-audio`` or ``noise``, to see how much of a score needs the music
    max_tokens : by default, the most that any task in the prompts needs; a rerun may raise it
    continue_on_error : go on after a call has failed
    preflight_only : check the prompts, the audio and the model, and ask nothing
    official : where to write the benchmark's own prediction format too; as JSON Lines if the
        name ends in ``.jsonl``
    progress : show a progress bar

    Returns
    -------
    The counts of answered, resumed, failed and unasked questions.

    Raises
    ------
    InputError : a prompt is malformed, or its audio is absent
    UsageError : `output` holds replies of another model, setting or prompt
    """
    if control not in (None, *CONTROLS):
        raise UsageError(f"control is {' or '.join(CONTROLS)}")
    responder = model if isinstance(model, Responder) else FunctionResponder(model)
    everything, wanted = prediction_cases(prompts).cases, chosen_tasks(tasks)
    asked = zip(everything, questions_of(everything), strict=True)
    cases = [case for case, question in asked if is_chosen(question.task, case.labels, wanted)]
    cases = cases[:num_samples]
    if not cases:
        raise UsageError("no prompt has one of these tasks")
    _preflight(cases, control, continue_on_error)
    limit = max_tokens or max(
        case["question"].get("max_tokens") or _DEFAULT_TOKENS for case in everything
    )
    settings = {**responder.settings, "control": control, "max_tokens": limit}
    saved = ReplyFile(Path(output), settings, {case.id: _prompt_hash(case) for case in everything})
    waiting = {case.id: case for case in cases if not saved.is_answered(case.id)}
    if waiting:
        responder.check()
    if preflight_only:
        return QaRun(0, len(cases) - len(waiting), {}, len(waiting), {})
    requests = [_request(case, control, limit) for case in waiting.values()]
    saved.rewrite(without=waiting)
    errors: dict[str, str] = {}
    notes: Counter[str] = Counter()
    answered, replies = 0, _replies(responder, requests, continue_on_error)
    for request, reply in with_progress(replies, len(requests), show=progress, unit="reply"):
        record = _record(waiting[request.id], Path(output).parent)
        if isinstance(reply, str):
            errors[request.id] = reply
            saved.add(record, f"Error: {reply}", error=reply)
        elif cause := reply.failure(limit):
            errors[request.id] = cause
            saved.add(record, f"Error: {cause}", error=cause, partial=reply.text, note=reply.note)
        else:
            answered += 1
            notes.update([reply.note] if reply.note else [])
            saved.add(record, reply.text, note=reply.note)
    saved.rewrite()
    if official is not None:
        records = (saved.records[case.id] for case in everything if case.id in saved.records)
        rows = [official_row(record, number) for number, record in enumerate(records)]
        (write_records if Path(official).suffix == ".jsonl" else write_json)(official, rows)
    unasked = len(waiting) - answered - len(errors)
    return QaRun(answered, len(cases) - len(waiting), errors, unasked, dict(notes))
