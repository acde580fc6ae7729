"""The pairs of clips that a study compares: from a comparison file, or from manifests."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core import rules
from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, MusicEvalWarning, UsageError, quoted
from music_eval.core.json_input import read_records
from music_eval.core.manifest import case_error
from music_eval.core.text import StrPath, file_size
from music_eval.run.sources import load_manifest

_TEXTS = ("id", "prompt", "audio_a", "system_a", "audio_b", "system_b")


@dataclass(frozen=True)
class Side:
    """One system's clip. `case_id` finds it again in that system's report."""

    system: str
    path: Path
    case_id: str


@dataclass(frozen=True)
class Comparison:
    id: str
    prompt: str
    sides: tuple[Side, Side]
    labels: Mapping[str, str]


def _comparison(record: Mapping[str, Any], folder: Path) -> Comparison:
    texts = {key: rules.checked(record, key, rules.non_blank) for key in _TEXTS}
    if texts["system_a"] == texts["system_b"]:
        raise InputError('"system_a" and "system_b" must differ')
    labels = record.get("labels") or {}
    if not isinstance(labels, dict) or not all(isinstance(value, str) for value in labels.values()):
        raise InputError('"labels" must map names to strings')
    sides = []
    for side in "ab":
        written = texts[f"audio_{side}"]
        path = folder / (
            written if os.path.exists(folder / written) else written.replace("\\", "/")
        )
        try:
            file_size(path)
        except InputError as error:
            raise InputError(f"{written}: {error.cause}") from None
        sides.append(Side(texts[f"system_{side}"], path, texts["id"]))
    return Comparison(texts["id"], texts["prompt"], (sides[0], sides[1]), labels)


def read_comparisons(path: StrPath) -> list[Comparison]:
    found: dict[str, Comparison] = {}
    errors = []
    for line, record in read_records(path):
        if "audio" in record and "audio_a" not in record:
            raise InputError("is a manifest; give two or more of them, as NAME=MANIFEST", path)
        try:
            comparison = _comparison(record, Path(path).parent)
            if found.setdefault(comparison.id, comparison) is not comparison:
                raise InputError(f"duplicate id {quoted(comparison.id)}")
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
    if errors:
        raise InputErrors(errors)
    return list(found.values())


def _side(system: str, case: Case) -> Side:
    path = case.path("audio")
    if path is None or not os.path.isfile(path):
        raise case_error(case, f"no audio at {quoted(case.written_path('audio'))}")
    return Side(system, path, case.id)


def pair_manifests(manifests: Mapping[str, StrPath]) -> list[Comparison]:
    """Return a comparison for each pair of systems and each id that both have."""
    systems = {
        name: {case.id: case for case in load_manifest(path)} for name, path in manifests.items()
    }
    comparisons = []
    for (one, ours), (other, theirs) in itertools.combinations(systems.items(), 2):
        if alone := sorted(ours.keys() ^ theirs.keys()):
            message = (
                f"{len(alone)} id(s) are in only one of {one} and {other}, first {quoted(alone[0])}"
            )
            warnings.warn(message, MusicEvalWarning, stacklevel=2)
        for case, partner in (
            (case, theirs[name]) for name, case in ours.items() if name in theirs
        ):
            if case.prompt and partner.prompt and case.prompt.strip() != partner.prompt.strip():
                raise case_error(partner, f"its prompt differs from that of {quoted(one)}")
            shared = {k: ", ".join(v) for k, v in case.labels.items() if partner.labels.get(k) == v}
            name = case.id if len(systems) == 2 else f"{case.id}: {one} against {other}"
            prompt = (case.prompt or partner.prompt or "").strip()
            comparisons.append(
                Comparison(name, prompt, (_side(one, case), _side(other, partner)), shared)
            )
    if not comparisons:
        raise UsageError("the manifests share no id, so there is nothing to compare")
    return comparisons
