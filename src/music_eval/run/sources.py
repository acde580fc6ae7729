"""Turning whatever was given to `evaluate` into cases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import InputError, UsageError
from music_eval.core.manifest import make_case, read_manifest
from music_eval.core.text import StrPath
from music_eval.formats.audio import Audio, looks_like_audio
from music_eval.formats.folders import AUDIO_SUFFIXES, is_audio_file, list_files, pair_by_name
from music_eval.run.catalog import Catalog
from music_eval.run.chart_sources import chart_cases, holds_charts


def load_manifest(path: StrPath) -> list[Case]:
    """Return the cases of a manifest; raise `InputError` listing every fault with its line."""
    return read_manifest(path, Catalog().expectation_faults)


def _audio_case(name: str, audio: Any, reference: Any) -> Case:
    return make_case({"id": name, "audio": audio, "reference": reference})


def _inside(folder: StrPath, name: str) -> str:
    return Path(folder, name).as_posix()


def _audio_cases(paths: list[Path], reference: Any) -> list[Case]:
    """Return a case per audio file; under a reference folder, also one per unmatched reference."""
    found: list[tuple[str, str]] = []
    for path in paths:
        if not path.is_dir():
            found.append((path.name, path.as_posix()))
        elif names := list_files(path, is_audio_file):
            found += [(name, _inside(path, name)) for name in names]
        else:
            raise InputError("holds no audio files", path)
    found = list(dict.fromkeys(found))
    names = [name for name, _ in found]
    ids = names if len(set(names)) == len(names) else [file for _, file in found]
    if not (isinstance(reference, str | os.PathLike) and os.path.isdir(reference)):
        if isinstance(reference, str | os.PathLike) and not os.path.exists(reference):
            raise InputError("no such reference file or folder", reference)
        return [
            _audio_case(id_, file, reference) for id_, (_, file) in zip(ids, found, strict=True)
        ]
    pairs = pair_by_name(names, list_files(reference, is_audio_file))
    # An unmatched name points at the file that should be there, so its case fails as missing.
    cases = [
        _audio_case(id_, file, _inside(reference, partner or name))
        for id_, (name, file), (_, partner) in zip(ids, found, pairs, strict=False)
    ]
    if folder := next((path for path in paths if path.is_dir()), None):
        unmatched = [partner for name, partner in pairs if name is None and partner]
        cases += [
            _audio_case(name, _inside(folder, name), _inside(reference, name)) for name in unmatched
        ]
    return cases


def _is_manifest(path: Path) -> bool:
    return not (path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES or looks_like_audio(path))


def _from_paths(paths: list[Path], reference: Any, catalog: Catalog) -> list[Case]:
    if (
        len(paths) == 1
        and not os.path.exists(paths[0])
        and paths[0].suffix.lower() not in AUDIO_SUFFIXES
    ):
        raise InputError("no such file or folder", paths[0])
    if holds_charts(paths):
        return chart_cases(paths, reference)
    if all(_is_manifest(path) for path in paths):
        if reference is not None:
            raise UsageError("a manifest names its own references; drop --reference")
        return [case for path in paths for case in read_manifest(path, catalog.expectation_faults)]
    return _audio_cases(paths, reference)


def _is_audio_data(item: object) -> bool:
    is_pair = (
        isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], int | float | np.number)
    )
    return is_pair or isinstance(item, Audio)


def gather_cases(source: Any, reference: Any, catalog: Catalog) -> list[Case]:
    """Return the cases in a manifest, files, folders, ``(samples, rate)``, dicts or cases."""
    if isinstance(source, np.ndarray):
        raise UsageError("samples need their rate: pass (samples, rate)")
    single = isinstance(source, str | os.PathLike | Mapping | Case) or _is_audio_data(source)
    items = list(source) if isinstance(source, Iterable) and not single else [source]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return _from_paths([Path(item) for item in items], reference, catalog)
    cases = []
    for position, item in enumerate(items):
        if isinstance(item, Case) and reference is None:
            cases.append(item)
        elif _is_audio_data(item):
            cases.append(_audio_case("audio" if single else f"audio-{position}", item, reference))
        elif not isinstance(item, Case | Mapping):
            raise UsageError(
                f"cannot evaluate a {type(item).__name__}; pass paths, (samples, rate) or cases"
            )
        elif reference is not None or isinstance(item, Case):
            raise UsageError('cases name their own references; give each a "reference" field')
        else:
            cases.append(make_case(item))
    return cases
