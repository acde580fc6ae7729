"""Labels for several folders or manifests in one run, so that no gate pools them in silence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.gates import INPUT
from music_eval.core.rules import folded
from music_eval.core.text import is_path


def _input_of(case: Case, given: set[Path]) -> Path | None:
    if case.manifest:
        return Path(case.manifest)
    # A chart's own audio or a reference may lie in another of the folders; the subject is first.
    names = (name for name in case.fields if name in case.files())
    files = (path for name in names if (path := case.holder(name)))
    return next((folder for path in files for folder in path.parents if folder in given), None)


def labelled_by_input(cases: Sequence[Case], source: object) -> list[Case]:
    """Return the cases, with the label ``input`` if they come from several places."""
    items = source if isinstance(source, list | tuple) else ()
    given = {Path(item) for item in items if is_path(item)}
    places = [_input_of(case, given) for case in cases] if len(given) > 1 else []
    if len(set(places) - {None}) < 2:
        return list(cases)
    return [
        replace(case, labels={INPUT: (folded(place.as_posix()),), **case.labels}) if place else case
        for case, place in zip(cases, places, strict=True)
    ]
