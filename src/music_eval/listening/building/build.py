"""`init_listening_study`: a folder that raters may see, and a key that they may not."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, UsageError, warn
from music_eval.core.extras import check_installed
from music_eval.core.files import make_folder, write_json, write_text
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath
from music_eval.listening.building.ab import plan_ab
from music_eval.listening.building.clips import TARGET_LUFS
from music_eval.listening.building.mos import plan_mos
from music_eval.listening.building.mushra import plan_mushra
from music_eval.listening.building.settings import StudyDesign
from music_eval.listening.building.workshop import Plan, Workshop
from music_eval.listening.criteria import question
from music_eval.listening.page import study_page
from music_eval.listening.study import SCHEMA_VERSIONS, Data, Study, key_path


def _check_replaceable(folder: Path, force: bool) -> None:
    is_filled = folder.exists() and not (folder.is_dir() and not os.listdir(folder))
    if is_filled and not ((folder / "study.json").is_file() or (folder / "responses").is_dir()):
        raise UsageError(f"{folder} exists and is not a study; choose another output")
    if (is_filled or key_path(folder).exists()) and not force:
        raise UsageError(
            f"{folder} or its key exists; pass --force to rebuild it. Responses are kept"
        )


def _swap_in(draft: Path, folder: Path, key: dict[str, object]) -> None:
    """Replace the study's own files and nothing else. An earlier study's key is kept."""
    if key_path(folder).exists():
        old = None
        with contextlib.suppress(InputError, AttributeError):
            old = read_json(key_path(folder)).get("study_id")
        if old != key["study_id"]:
            mark = hashlib.sha256(key_path(folder).read_bytes()).hexdigest()[:8]
            kept = key_path(folder).with_suffix(f".{mark}.json")
            shutil.copy2(key_path(folder), kept)
            warn(
                f"earlier responses stay, and need the earlier key: {kept}. A running server "
                "changes to the new build by itself, and raters who are midway must start again"
            )
    write_json(key_path(folder), key)
    os.chmod(key_path(folder), 0o600)
    stale = {path.name for path in make_folder(folder / "audio").glob("clip-*.wav")}
    # One time for all files, or a server's Last-Modified would tell the order of writing.
    built_at = time.time()
    # study.json comes last, because a running server takes it as the sign of a new build.
    for path in [*sorted((draft / "audio").iterdir()), draft / "index.html", draft / "study.json"]:
        os.utime(path, (built_at, built_at))
        os.replace(path, folder / path.relative_to(draft))
        stale.discard(path.name)
    for name in stale:
        (folder / "audio" / name).unlink()


def _plan(source: StrPath | Mapping[str, StrPath], workshop: Workshop) -> Plan:
    if workshop.design.method == "ab":
        return plan_ab(source, workshop)
    manifests = source if isinstance(source, Mapping) else {Path(source).stem: source}
    if not manifests:
        raise UsageError("a study needs the manifest of at least one system")
    return (plan_mos if workshop.design.method == "mos" else plan_mushra)(manifests, workshop)


def _stored(plan: Plan, design: StudyDesign, seed: int) -> tuple[Data, Data]:
    """Return the content of study.json, and of the key."""
    shared: Data = {
        "schema_version": SCHEMA_VERSIONS[design.method],
        "method": design.method,
        "study_id": plan.study_id,
        "title": design.title.strip(),
        "criteria": plan.criteria,
        "min_listen_seconds": design.listening_seconds,
    }
    if design.method != "ab":
        shared["scale"] = design.scale
    wording = {name: question(design.method, name) for name in plan.criteria}
    study = {
        **shared,
        "instructions": design.instructions.strip(),
        "criteria_definitions": {**wording, **(design.questions or {})},
        "sample_rate": plan.sample_rate,
        "trials": plan.public,
        "orders": plan.orders,
    }
    key = {
        **shared,
        "seed": seed,
        "target_lufs": TARGET_LUFS if design.match_loudness else None,
        "trials": plan.private,
        "orders": plan.orders,
    }
    return study, key


def init_listening_study(
    source: StrPath | Mapping[str, StrPath],
    output: StrPath,
    *,
    force: bool = False,
    progress: bool = False,
    **design: Any,
) -> dict[str, Any]:
    """Build a blind study in a folder, and write its private key beside that folder.

    Parameters
    ----------
    source : system → its manifest; or one file, which holds comparisons for an A/B study and
        is the manifest of the only system otherwise
    output : the folder for raters
    force : rebuild a study that exists; its responses and its earlier key stay
    progress : show a progress bar
    **design : ``method`` is "ab" (the default), "mos" or "mushra". The others are the flags of
        ``init-listening-study``: ``title``, ``instructions``, ``criteria``, ``criteria_preset``,
        ``questions`` (criterion → its wording), ``scale_labels``, ``seed``, ``repeat_fraction``,
        ``trials_per_rater``, ``practice_trials``, ``practice_clips``, ``gold_clips``,
        ``trap_clips``, ``match_loudness``, ``equal_length``, ``start_seconds``, ``max_seconds``
        and ``min_listen_seconds``. ``equal_length=False`` is ``--unequal-length``.

    Returns
    -------
    The key, which names the system behind every clip.

    Raises
    ------
    InputError
        A manifest or a clip cannot be used.
    UsageError
        The design does not fit the method, `output` is taken, or the lengths of the clips give a
        system away and ``equal_length`` was not given.
    """
    settings, folder = StudyDesign(**design), Path(os.path.normpath(output))
    check_installed("jinja2", "listening", "a study's page")
    _check_replaceable(folder, force)
    with tempfile.TemporaryDirectory(
        prefix=".study-", dir=make_folder(folder.absolute().parent)
    ) as scratch:
        draft = Path(scratch)
        workshop = Workshop(draft, settings, progress)
        study, key = _stored(_plan(source, workshop), settings, workshop.seed)
        write_json(draft / "study.json", study)
        page = study_page(Study(draft / "study.json"), draft, served=False)
        write_text(draft / "index.html", page)
        _swap_in(draft, folder, key)
    return key
