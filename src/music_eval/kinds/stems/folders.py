"""Finding songs in folders laid out as MUSDB18's, and pairing them by name."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.kind import Skipped
from music_eval.core.rules import folded
from music_eval.core.text import StrPath
from music_eval.io import stem_file
from music_eval.io.folders import is_audio_file, list_files, without_suffix
from music_eval.kinds.stems.song import stem_name

MIXTURE_NAME = "mixture"
_MIXTURE_NAMES = (MIXTURE_NAME, "mix")
# The decoded edition of MUSDB18 holds the exact sum of the stems beside the mastered mixture.
_NO_STEM = "linear_mixture"
SUBSETS = ("train", "valid", "test")

# Song → stem → a path or samples. A song's name is its path below the folder that was given.
Songs = dict[str, dict[str, Any]]


@dataclass
class Paired:
    """The songs to score, each system's stems under the references' song names, and the rest."""

    references: Songs
    systems: dict[str, Songs] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _entries(name: str) -> Iterator[tuple[str, str]]:
    """Yield the (song, stem) of what a file holds, by its name below the folder."""
    if name.lower().endswith(stem_file.SUFFIXES):
        yield from ((without_suffix(without_suffix(name)), track) for track in stem_file.TRACKS)
    else:
        path = PurePosixPath(name)
        # Demucs names the folder after its input, less the last extension.
        song, stem = path.parent.as_posix().removesuffix(".stem"), stem_name(path.stem)
        yield song, MIXTURE_NAME if stem in _MIXTURE_NAMES else stem


def _listed(source: StrPath, output: StrPath | None, skipped: list[Skipped]) -> dict[str, Path]:
    if os.path.isdir(source):
        names = list_files(source, is_audio_file, output=output, skipped=skipped)
        return {name: Path(source, name) for name in names}
    if not os.path.exists(source):
        raise InputError("no such file or folder", source)
    if not os.fspath(source).lower().endswith(stem_file.SUFFIXES):
        raise InputError("is one file; give the folder that holds the song's stems", source)
    return {Path(source).name: Path(source)}


def _find_songs(
    source: Any, output: StrPath | None, skipped: list[Skipped], others: Collection[Any]
) -> Songs:
    """Return the songs at a place, without those in any of the `others` that lies inside it."""
    if not _is_path(source):
        if not (
            isinstance(source, Mapping)
            and source
            and all(isinstance(s, Mapping) for s in source.values())
        ):
            raise UsageError("give a folder, or a dict of song → stem → file or (samples, rate)")
        return {str(song): dict(stems) for song, stems in source.items()}
    root = Path(os.path.abspath(source))
    places = (Path(os.path.abspath(other)) for other in others if _is_path(other))
    inside = {place for place in places if root in place.parents}
    songs: Songs = {}
    for name, path in _listed(source, output, skipped).items():
        for song, stem in _entries(name) if inside.isdisjoint((root / name).parents) else ():
            if stem == _NO_STEM:
                skipped.append(Skipped(path, "it is no stem"))
            else:
                stems = songs.setdefault(root.name if song == "." else song, {})
                if (other := stems.setdefault(stem, path.as_posix())) != path.as_posix():
                    raise InputError(f"and {other} are both {quoted(stem)}; keep one", path)
    for song in [song for song, stems in songs.items() if list(stems) == [MIXTURE_NAME]]:
        path = Path(songs.pop(song)[MIXTURE_NAME])
        skipped.append(Skipped(path, "no stem lies beside it", suspect=True))
    if not songs:
        raise InputError("holds no stems, such as SONG/vocals.wav or SONG.stem.mp4", source)
    return songs


def _parts(song: str) -> list[str]:
    return folded(song).split("/")


def _matches(estimates: Songs, references: Songs) -> dict[str, str]:
    """Return reference → estimate, for the songs whose paths end alike."""
    by_title: dict[str, list[str]] = {}
    for song in references:
        by_title.setdefault(_parts(song)[-1], []).append(song)
    matches: dict[str, str] = {}
    for song in estimates:
        options = by_title.get(_parts(song)[-1], [])
        if len(options) > 1:
            options = [
                o for o in options if _parts(song)[-len(_parts(o)) :] == _parts(o)
            ] or options
        if len(options) > 1:
            choices = " or ".join(map(quoted, options))
            raise InputError(f"the song {quoted(song)} could be {choices}; mirror their folders")
        if options and (other := matches.setdefault(options[0], song)) != song:
            raise InputError(
                f"{quoted(other)} and {quoted(song)} both estimate {quoted(options[0])}; "
                "give each system's folder by itself"
            )
    return matches


def _is_one_song(source: Any, songs: Songs) -> bool:
    """Return whether a folder holds stems itself, so that its own name says nothing."""
    return _is_path(source) and list(songs) == [Path(os.path.abspath(source)).name]


def _drop_unused_subsets(paired: Paired, source: Any) -> None:
    """A whole data set may be given where only its test songs were separated."""
    used = {_parts(song)[0] for songs in paired.systems.values() for song in songs}
    for song in list(paired.references):
        subset, *below = _parts(song)
        if below and subset in SUBSETS and subset not in used:
            del paired.references[song]
            place = Path(source if _is_path(source) else "", song.partition("/")[0])
            paired.skipped.append(Skipped(place, "no system has an estimate of any song in it"))


def pair_songs(reference: Any, estimates: Mapping[str, Any], output: StrPath | None) -> Paired:
    """Pair each system's songs with the references by name, refusing what could go two ways."""
    skipped: list[Skipped] = []
    places = [reference, *estimates.values()]
    references = _find_songs(reference, output, skipped, places)
    paired = Paired(references, skipped=skipped)
    for system, source in estimates.items():
        songs = _find_songs(source, output, skipped, places)
        matches = _matches(songs, references)
        if len(references) == 1 and _is_one_song(source, songs):
            matches = dict(zip(references, songs, strict=True))
        if not matches:
            stray = next(iter(songs))
            hint = suggestion(stray, references) or f", such as {quoted(next(iter(references)))}"
            if _parts(stray)[-1] in _MIXTURE_NAMES:  # Demucs and Spleeter name it after their input
                hint += "; name each folder of estimates after its song, not after the mixture"
            raise UsageError(
                f"no song of {quoted(system)} has a reference: {quoted(stray)} is not among the "
                f"references' songs{hint}"
            )
        paired.systems[system] = {song: songs[own] for song, own in matches.items()}
        for song in sorted(songs.keys() - matches.values()):
            place = Path(source if _is_path(source) else system, song)
            skipped.append(Skipped(place, "no reference has this song's name", suspect=True))
    _drop_unused_subsets(paired, reference)
    paired.skipped = list(dict.fromkeys(skipped))
    return paired
