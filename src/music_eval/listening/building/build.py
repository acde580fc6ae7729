"""`init_listening_study`: a folder that raters may see, and a key that they may not."""

from __future__ import annotations

import contextlib
import hashlib
import os
import random
import re
import secrets
import shutil
import tempfile
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, MusicEvalWarning, UsageError
from music_eval.core.extras import check_installed
from music_eval.core.files import make_folder, write_json, write_text
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath
from music_eval.listening.building import clips
from music_eval.listening.building.comparisons import Comparison, pair_manifests, read_comparisons
from music_eval.listening.building.design import Showing, plan_trials
from music_eval.listening.criteria import QUESTIONS, choose_criteria
from music_eval.listening.page import study_page
from music_eval.listening.study import SCHEMA_VERSION, key_path
from music_eval.run.progress import with_progress

_TELLING_SECONDS = 0.25


@dataclass(frozen=True)
class StudyDesign:
    """How a study is built.

    Attributes
    ----------
    seed : by default a random one, which only the key holds; a public seed gives the sides away
    comparisons_per_rater : a subset for each rater, with its repeats on top; None is all
    equal_length : cut each pair to its shorter clip
    min_listen_seconds : of each clip, before it can be rated
    """

    title: str = "Generated music study"
    criteria: Sequence[str] | None = None
    criteria_preset: str | None = None
    seed: int | None = None
    repeat_fraction: float = 0.1
    comparisons_per_rater: int | None = None
    match_loudness: bool = True
    equal_length: bool = False
    min_listen_seconds: float = 5.0


def _leaks(
    comparisons: Sequence[Comparison], sources: Mapping[Path, clips.Source], design: StudyDesign
) -> Iterator[str]:
    gaps: dict[tuple[str, str], list[float]] = {}
    formats: dict[str, set[tuple[int, int]]] = {}
    for comparison in comparisons:
        one, other = sorted(comparison.sides, key=lambda side: side.system)
        gaps.setdefault((one.system, other.system), []).append(
            sources[one.path].seconds - sources[other.path].seconds
        )
        for side in comparison.sides:
            formats.setdefault(side.system, set()).add(
                (sources[side.path].sample_rate, sources[side.path].channels)
            )
    for (first, second), own in gaps.items() if not design.equal_length else ():
        longer, shorter = (sum(sign * gap > _TELLING_SECONDS for gap in own) for sign in (1, -1))
        if max(longer, shorter) > 2 * min(longer, shorter):
            yield (
                f"length gives a system away: {first if longer > shorter else second} is the "
                f"longer of {first} and {second} in "
                f"{max(longer, shorter)} of {len(own)} comparisons; --equal-length cuts each "
                "pair alike"
            )
    if len(set(map(frozenset, formats.values()))) > 1:
        yield (
            "the systems differ in sample rate or channels; the files will not, but bandwidth or "
            "width may be heard"
        )
    public = " ".join([design.title, *(comparison.prompt for comparison in comparisons)])
    for system in formats:
        if len(system) > 2 and re.search(
            rf"(?<!\w){re.escape(system)}(?!\w)", public, re.IGNORECASE
        ):
            yield f"the title or a prompt names the system {system}, and raters see both"


def _check_replaceable(folder: Path, force: bool) -> None:
    is_filled = folder.exists() and not (folder.is_dir() and not os.listdir(folder))
    if is_filled and not ((folder / "study.json").is_file() or (folder / "responses").is_dir()):
        raise UsageError(f"{folder} exists and is not a study; choose another output")
    if (is_filled or key_path(folder).exists()) and not force:
        raise UsageError(
            f"{folder} or its key exists; pass --force to rebuild it. Responses are kept"
        )


def _swap_in(draft: Path, folder: Path, key: dict[str, Any]) -> None:
    """Replace the study's own files and nothing else. An earlier study's key is kept."""
    if key_path(folder).exists():
        old = None
        with contextlib.suppress(InputError, AttributeError):
            old = read_json(key_path(folder)).get("study_id")
        if old != key["study_id"]:
            mark = hashlib.sha256(key_path(folder).read_bytes()).hexdigest()[:8]
            kept = key_path(folder).with_suffix(f".{mark}.json")
            shutil.copy2(key_path(folder), kept)
            warnings.warn(
                f"earlier responses stay, and need the earlier key: {kept}",
                MusicEvalWarning,
                stacklevel=3,
            )
    write_json(key_path(folder), key)
    os.chmod(key_path(folder), 0o600)
    stale = {path.name for path in make_folder(folder / "audio").glob("clip-*.wav")}
    for path in [*(draft / "audio").iterdir(), draft / "study.json", draft / "index.html"]:
        os.replace(path, folder / path.relative_to(draft))
        stale.discard(path.name)
    for name in stale:
        (folder / "audio" / name).unlink()


def _trial(
    showing: Showing,
    comparison: Comparison,
    sources: Mapping[Path, clips.Source],
    layout: clips.Layout,
    design: StudyDesign,
    draft: Path,
    generator: random.Random,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Write a trial's clips; return its public entry and its entry in the key."""
    sides = comparison.sides[::-1] if showing.swapped else comparison.sides
    seconds = min(sources[side.path].seconds for side in sides) if design.equal_length else None
    played = [clips.as_played(side.path, layout, seconds) for side in sides]
    public = {"id": f"trial-{generator.getrandbits(64):016x}", "prompt": comparison.prompt}
    private = {
        **public,
        "source_id": comparison.id,
        "repeat_of": comparison.id if showing.is_repeat else None,
        "labels": comparison.labels,
    }
    for letter, side, audio, level in zip(
        "ab", sides, played, clips.trial_gains(played, design.match_loudness), strict=True
    ):
        public[f"audio_{letter}"] = f"audio/clip-{generator.getrandbits(80):020x}.wav"
        clips.write_clip(
            draft / public[f"audio_{letter}"], audio, level["gain_db"], generator.getrandbits(64)
        )
        facts = {
            "system": side.system,
            "case_id": side.case_id,
            "sha256": sources[side.path].sha256,
            **level,
        }
        private.update({f"{name}_{letter}": value for name, value in facts.items()})
        if level["integrated_lufs"] is None and not showing.is_repeat:
            warnings.warn(
                f"{side.path} is silent or too short to match in loudness",
                MusicEvalWarning,
                stacklevel=3,
            )
    return public, private


def init_listening_study(
    source: StrPath | Mapping[str, StrPath],
    output: StrPath,
    *,
    force: bool = False,
    progress: bool = False,
    **design: Any,
) -> dict[str, Any]:
    """Build a study in `output`, write its key beside that folder, and return the key.

    Parameters
    ----------
    source : a comparison file, or system → `evaluate` manifest
    **design : see `StudyDesign`
    """
    settings, folder = StudyDesign(**design), Path(os.path.normpath(output))
    criteria = choose_criteria(settings.criteria, settings.criteria_preset)
    if not (0 <= settings.repeat_fraction <= 1 and settings.title.strip()):
        raise UsageError("a study needs a title, and a repeat fraction from 0 to 1")
    check_installed("jinja2", "listening", "a study's page")
    _check_replaceable(folder, force)
    comparisons = (
        pair_manifests(source) if isinstance(source, Mapping) else read_comparisons(source)
    )
    sources = {
        path: clips.inspect(path)
        for path in dict.fromkeys(s.path for c in comparisons for s in c.sides)
    }
    for leak in _leaks(comparisons, sources, settings):
        warnings.warn(leak, MusicEvalWarning, stacklevel=2)
    seed = secrets.randbits(52) if settings.seed is None else settings.seed
    content = [
        (c.id, c.prompt, [(s.system, sources[s.path].sha256) for s in c.sides]) for c in comparisons
    ]
    digest = hashlib.sha256(ascii((seed, criteria, content, settings)).encode()).digest()
    generator = random.Random(hashlib.sha256(b"private" + digest).digest())
    showings, orders = plan_trials(
        comparisons, settings.repeat_fraction, settings.comparisons_per_rater, generator
    )
    shared = {
        "schema_version": SCHEMA_VERSION,
        "study_id": str(uuid.uuid5(uuid.NAMESPACE_OID, digest.hex())),
        "title": settings.title.strip(),
        "criteria": criteria,
        "min_listen_seconds": settings.min_listen_seconds,
    }
    with tempfile.TemporaryDirectory(
        prefix=".study-", dir=make_folder(folder.absolute().parent)
    ) as scratch:
        draft, layout = Path(scratch), clips.common_layout(list(sources.values()))
        built = [
            _trial(
                showing,
                comparisons[showing.comparison],
                sources,
                layout,
                settings,
                draft,
                generator,
            )
            for showing in with_progress(showings, len(showings), show=progress, unit="trial")
        ]
        definitions = {name: QUESTIONS[name] for name in criteria if name in QUESTIONS}
        study = {
            **shared,
            "criteria_definitions": definitions,
            "trials": [public for public, _ in built],
            "orders": orders,
        }
        write_json(draft / "study.json", study)
        write_text(draft / "index.html", study_page(study))
        target = clips.TARGET_LUFS if settings.match_loudness else None
        key = {
            **shared,
            "seed": seed,
            "target_lufs": target,
            "trials": [private for _, private in built],
            "orders": orders,
        }
        _swap_in(draft, folder, key)
    return key
