"""`generate_takes`: from prompts and a model to audio and its manifest."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from music_eval.core.case import input_paths
from music_eval.core.errors import InputErrors, UsageError, quoted, suggestion
from music_eval.core.files import relative_path
from music_eval.core.manifest import case_error
from music_eval.core.outputs import possible_inputs, refuse_to_replace_inputs
from music_eval.core.project_keywords import takes
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.generate.attempts import Maker, relative_difference
from music_eval.generate.commands import Generate
from music_eval.generate.endpoint import Endpoint
from music_eval.generate.folder import STOPPED, UNFINISHED, TakeFolder, locked
from music_eval.generate.function import Function
from music_eval.generate.model import MOST_AT_ONCE, Model, Request, content_mark
from music_eval.generate.program import Program
from music_eval.generate.prompts import Prompt, Prompts, read_prompts
from music_eval.io.take_folders import MANIFEST
from music_eval.kinds.audio.generation_record import SAME_TAKE, seed_fault
from music_eval.run.calls import as_finished
from music_eval.run.progress import with_progress
from music_eval.run.sources import load_manifest

_NOT_YET: Record = {"file": UNFINISHED, "fields": {"generation": {"error": STOPPED}}}
_LONGEST_TIMEOUT_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Generated:
    """What `generate_takes` did.

    Attributes
    ----------
    manifest : the file to evaluate
    made, kept : how many takes are new, and how many an interrupted run had left
    failures : id → why that case will fail
    """

    manifest: Path
    made: int
    kept: int
    failures: dict[str, str]


def _model(
    command: Any, function: Any, endpoint: str | None, concurrency: int, server: Mapping[str, Any]
) -> Model:
    if sum(way is not None for way in (command, function, endpoint)) != 1:
        raise UsageError("give one of --command, --function and --endpoint")
    if endpoint is not None:
        return Endpoint(endpoint, **server)
    if idle := [own.name for own in Generate.parameters if server.get(own.python_name)]:
        raise UsageError(f"{idle[0]} is only for an --endpoint")
    return Function(function, concurrency) if command is None else Program(command)


def _check_requests(
    model: Model, prompts: Sequence[Prompt], requests: Sequence[Request], check_seed: bool
) -> None:
    known = {name for request in requests for name in request}
    remedies = {"seed": "; give --seeds", "duration_seconds": "; give --duration-seconds"}
    needs = sorted({*model.needs, *(["seed"] if check_seed else [])})
    for name in (name for name in (*needs, *sorted(model.uses)) if name not in known):
        plain = ", ".join(sorted(own for own in known if "." not in own))
        hint = remedies.get(name) or suggestion(name, known) or f"; they have {plain}"
        raise UsageError(f"the model is to be sent {quoted(name)}, which no case has{hint}")
    if check_seed and not model.sends("seed"):
        raise UsageError('--check-seed needs a model that is sent "seed"')
    if errors := [
        case_error(prompt.case, f"has no {quoted(name)} to send to the model")
        for prompt, request in zip(prompts, requests, strict=True)
        for name in needs
        if name not in request
    ]:
        raise InputErrors(errors)


def _references(folder: StrPath | None, prompts: Sequence[Prompt]) -> dict[str, Path]:
    """Return the take that an earlier run made of each case."""
    if folder is None:
        return {}
    found = {case.id: case.path("audio") for case in load_manifest(Path(folder, MANIFEST))}
    if absent := [prompt.case.id for prompt in prompts if not found.get(prompt.case.id)]:
        raise UsageError(f"{folder} has no take of {quoted(absent[0])}; use the same prompts")
    return {name: path for name, path in found.items() if path}


def _digests(model: Model, requests: Sequence[Request], settings: list[object]) -> dict[str, str]:
    """Return, by id, a hash of all that decides a take and its times."""
    content = cache(lambda path: content_mark(path) if isinstance(path, Path) else repr(path))
    digests = {}
    for request in requests:
        sent = {name: value for name, value in request.items() if model.sends(name)}
        text = json.dumps([model.identity, sent, *settings], default=content)
        digests[request["id"]] = hashlib.sha256(text.encode()).hexdigest()
    return digests


def _row(prompt: Prompt, folder: TakeFolder, reference: Path | None) -> Record:
    entry = folder.entries.get(prompt.case.id, _NOT_YET)
    row, new = {"id": prompt.case.id, "audio": entry["file"], **prompt.row}, entry["fields"]
    files = prompt.files() | ({"reference": reference} if reference else {})
    for address, path in files.items():
        name, _, key = address.partition(".")
        moved = relative_path(path, folder.path)
        row[name] = {**row[name], key: moved} if key else moved
    joins = sorted({*prompt.case.get("joins_seconds", ()), *new.get("joins_seconds", ())})
    values = {**row.get("values", {}), **new.get("values", {})}
    return {**row, **new, **{k: v for k, v in (("joins_seconds", joins), ("values", values)) if v}}


def _note_ignored_seeds(folder: TakeFolder, requests: Sequence[Request], model: Model) -> None:
    """A model that always uses one seed repeats itself too, so compare its other seeds."""
    firsts: dict[str, Request] = {}
    for request in requests:
        entry = folder.entries.get(request["id"], {"error": ""})
        if "error" in entry:
            continue
        rest = {k: v for k, v in request.items() if model.sends(k) and k not in ("id", "seed")}
        first = firsts.setdefault(json.dumps(rest, sort_keys=True, default=str), request)
        files = (folder.path / own["file"] for own in (entry, folder.entries[first["id"]]))
        if first["seed"] != request["seed"] and relative_difference(*files) <= SAME_TAKE:
            entry["fields"]["generation"]["same_as"] = first["id"]


def _failure(entry: Record) -> str | None:
    return entry.get("error") or seed_fault(entry["fields"]["generation"])


@takes(Generate)
def generate_takes(
    prompts: Prompts,
    output: StrPath = "takes",
    *,
    command: str | Sequence[str] | None = None,
    function: str | Callable[..., Any] | None = None,
    endpoint: str | None = None,
    seeds: Sequence[int] | None = None,
    duration_seconds: float | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    reference: StrPath | None = None,
    concurrency: int = 1,
    warm_up: int = 1,
    timeout_seconds: float = 600.0,
    retries: int | None = None,
    check_seed: bool = False,
    run_id: str | None = None,
    force: bool = False,
    progress: bool = False,
    **server: Any,
) -> Generated:
    """Run a model on each prompt, time it, and write a manifest for `evaluate`.

    Parameters
    ----------
    prompts : a suite or its name; a manifest, table or text file; or a list of texts or rows
    output : the folder for the takes and ``manifest.jsonl``
    command : a program and its arguments, with placeholders such as ``{prompt}`` and ``{audio}``
    function : is given the fields that it names, and returns or yields ``(samples, rate)``
    endpoint : a server's address; `api` or `body` says what to send it
    seeds : make each prompt once with each of these
    duration_seconds : the length to ask for, which is then gated
    id_column, prompt_column : of a table, where their names are unusual
    reference : an earlier `output`, whose takes become the references of these
    concurrency : takes at once
    warm_up : takes that are made first and dropped
    timeout_seconds : for one attempt
    retries : further attempts; by default 2 for an endpoint, and otherwise none
    check_seed : make each take twice, and fail one that does not follow its seed
    run_id : names the model's version, such as a commit. Only takes of this id are kept.
    force : replace files in `output` that were not written by this function
    progress : show a bar
    server : the keywords of the endpoint's flags, such as `api`, `body` and `stream`

    Returns
    -------
    The manifest's path, and which takes failed. A failed take raises nothing.

    Raises
    ------
    UsageError : the model cannot be run as it is described, or another run is using `output`
    InputError : the prompts cannot be read, or lack something that the model is to be sent
    """
    Generate.set_aside(output, possible_inputs([prompts, reference]))
    if not (1 <= concurrency <= MOST_AT_ONCE and 0 < timeout_seconds <= _LONGEST_TIMEOUT_SECONDS):
        raise UsageError(
            f"the concurrency must be 1 to {MOST_AT_ONCE}, and the timeout up to a week"
        )
    cases = read_prompts(prompts, seeds, duration_seconds, id_column, prompt_column)
    requests, references = [case.request() for case in cases], _references(reference, cases)
    inputs = [*input_paths([case.case for case in cases]), *references.values()]
    refuse_to_replace_inputs([Path(output, MANIFEST), *Path(output).glob("audio/*")], inputs)
    model = _model(command, function, endpoint, concurrency, server)
    _check_requests(model, cases, requests, check_seed)
    digests = _digests(model, requests, [concurrency, check_seed])
    with locked(Path(output)):
        folder = TakeFolder(Path(output).absolute(), run_id or None, force)
        folder.begin([name for name, own in digests.items() if folder.finished(name, own)])
        due = [request for request in requests if request["id"] not in folder.entries]

        def write_manifest(*, is_whole: bool) -> None:
            rows = (_row(case, folder, references.get(case.case.id)) for case in cases)
            folder.write_manifest(rows, is_whole=is_whole)

        write_manifest(is_whole=False)
        retries = model.default_retries if retries is None else retries
        at_once = min(concurrency, len(due))
        maker = Maker(model, folder.scratch, at_once, timeout_seconds, retries, check_seed)
        try:
            list(as_finished(maker.warm_up, due[:1] * warm_up, concurrency))
            finished = as_finished(maker.make, due, concurrency)
            for made in with_progress(finished, len(due), show=progress, unit="take"):
                folder.add(made.case_id, digests[made.case_id], made.take, made.repeat, made.fields)
                shutil.rmtree(made.folder, ignore_errors=True)
        finally:
            model.close()
            is_complete = len(folder.entries) == len(cases)
            if check_seed:
                _note_ignored_seeds(folder, requests, model)
            errors = {name for name, entry in folder.entries.items() if "error" in entry}
            write_manifest(is_whole=is_complete and not errors)
            folder.end(is_complete=is_complete)
    failures = {name: why for name in digests if (why := _failure(folder.entries[name]))}
    return Generated(
        Path(output, MANIFEST), len(due) - len(errors), len(cases) - len(due), failures
    )
