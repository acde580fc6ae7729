"""The pairs of clips that a study compares: from a comparison file, or from manifests."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from music_eval.core import rules
from music_eval.core.errors import InputError, UsageError, quoted, read_each, warn
from music_eval.core.json_input import read_records
from music_eval.core.text import StrPath
from music_eval.core.wording import with_verb
from music_eval.listening.building.items import Item, clip_path, join_manifests
from music_eval.listening.building.lyrics import shown_lyrics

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
    lyrics: str = ""


def _comparison(record: Mapping[str, object], folder: Path, with_lyrics: bool) -> Comparison:
    texts = {key: rules.checked(record, key, rules.non_blank) for key in _TEXTS}
    if texts["system_a"] == texts["system_b"]:
        raise InputError('"system_a" and "system_b" must differ')
    labels = record.get("labels") or {}
    if not isinstance(labels, dict) or not all(isinstance(value, str) for value in labels.values()):
        raise InputError('"labels" must map names to strings')
    one, other = (
        Side(texts[f"system_{side}"], clip_path(folder, texts[f"audio_{side}"]), texts["id"])
        for side in "ab"
    )
    lyrics = shown_lyrics(str(record.get("lyrics") or ""), folder) if with_lyrics else ""
    return Comparison(texts["id"], texts["prompt"], (one, other), labels, lyrics)


def read_comparisons(path: StrPath, with_lyrics: bool) -> list[Comparison]:
    records, ids = read_records(path), set()
    if any("audio" in record and "audio_a" not in record for _, record in records):
        remedy = "give two or more of them, as NAME=MANIFEST, or choose another --method"
        raise InputError(f"is a manifest; {remedy}", path)

    def read(record: Mapping[str, object]) -> Comparison:
        comparison = _comparison(record, Path(path).parent, with_lyrics)
        if comparison.id in ids:
            raise InputError(f"duplicate id {quoted(comparison.id)}")
        ids.add(comparison.id)
        return comparison

    return read_each(records, read, path)


def pair_manifests(manifests: Mapping[str, StrPath], with_lyrics: bool) -> list[Comparison]:
    """Return a comparison for each pair of systems and each id that both have."""
    items, comparisons = join_manifests(manifests), []
    for one, other in itertools.combinations(manifests, 2):
        if alone := sorted(i.id for i in items if (one in i.cases) != (other in i.cases)):
            warn(
                f"{with_verb(len(alone), 'id', 'is', 'are')} in only one of {one} and {other}, "
                f"such as {quoted(alone[0])}, and cannot be compared"
            )
        for item in (item for item in items if one in item.cases and other in item.cases):
            pair = Item(item.id, {system: item.cases[system] for system in (one, other)})
            name = item.id if len(manifests) == 2 else f"{item.id}: {one} against {other}"
            sides = (Side(one, pair.path(one), item.id), Side(other, pair.path(other), item.id))
            comparisons.append(
                Comparison(
                    name,
                    pair.text("prompt"),
                    sides,
                    pair.labels,
                    pair.text("lyrics") if with_lyrics else "",
                )
            )
    if not comparisons:
        raise UsageError("the manifests share no id, so there is nothing to compare")
    return comparisons
