"""Finding songs in folders of stems, and pairing them by name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.evidence import Finding
from music_eval.core.kind import Skipped
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, is_path
from music_eval.io import stem_file
from music_eval.io.folders import is_audio_file, list_files, without_suffix
from music_eval.kinds.stems.file_names import (
    MIXTURE_NAME,
    MIXTURE_NAMES,
    MORE_STEMS,
    FileNames,
    Place,
    title_key,
)
from music_eval.kinds.stems.names import (
    ACCOMPANIMENT,
    OTHER,
    USUAL_STEMS,
    is_part,
    left_out_of,
    stem_name,
)

# The decoded edition of MUSDB18 holds the exact sum of the stems beside the mastered mixture.
_NO_STEM = "linear_mixture"
_BEFORE_TAG = re.compile(r"[_./](?=.*[A-Za-z])")
SUBSETS = ("train", "valid", "test")

# Song → stem → a path or samples. A song's name is its path below the folder that was given.
Songs = dict[str, dict[str, Any]]


@dataclass
class Paired:
    """The songs to score, each system's stems under the references' song names, and the rest."""

    references: Songs
    systems: dict[str, Songs] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def notice(self, code: str, message: str) -> None:
        self.findings.append(Finding(code, "notice", message))


def _entries(names: Collection[str], references: Songs) -> Iterator[tuple[str, Place]]:
    """Yield each file's name below the folder, with what it holds."""
    packed = [name for name in names if name.lower().endswith(stem_file.SUFFIXES)]
    places = FileNames(references).places(sorted({*names} - {*packed}))
    for name in names:
        song = PurePosixPath(without_suffix(without_suffix(name)))
        held = [places[name]] if name in places else [Place(song, t) for t in stem_file.TRACKS]
        yield from ((name, place) for place in held)


def _add_part(stems: dict[str, Any], stem: str, file: Any) -> None:
    stems[f"{stem}+{1 + sum(stem_name(name) == stem for name in stems)}"] = file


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
    source: Any,
    output: StrPath | None,
    skipped: list[Skipped],
    others: Collection[Any],
    references: Songs,
) -> Songs:
    """Return the songs at a place, without those in any of the `others` that lies inside it."""
    if not is_path(source):
        given = source.values() if isinstance(source, Mapping) else ()
        if not given or not all(isinstance(stems, Mapping) for stems in given):
            raise UsageError("give a folder, or a dict of song → stem → file or (samples, rate)")
        return {str(song): dict(stems) for song, stems in source.items()}
    root = Path(os.path.abspath(source))
    places = (Path(os.path.abspath(other)) for other in others if is_path(other))
    inside = {place for place in places if root in place.parents}
    songs: Songs = {}
    listed = _listed(source, output, skipped)
    names = [name for name in listed if inside.isdisjoint((root / name).parents)]
    for name, place in _entries(names, references):
        path, song = listed[name], place.song.as_posix()
        if place.stem == _NO_STEM:
            skipped.append(Skipped(path, "it is no stem"))
            continue
        stems = songs.setdefault(root.name if song == "." else song, {})
        if place.is_part:
            _add_part(stems, place.stem, path.as_posix())
        elif (other := stems.setdefault(place.stem, path.as_posix())) != path.as_posix():
            raise InputError(f"and {other} are both {quoted(place.stem)}; keep one", path)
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
    by_key: dict[str, list[str]] = {}
    for song in references:
        by_title.setdefault(_parts(song)[-1], []).append(song)
        by_key.setdefault(title_key(_parts(song)[-1]), []).append(song)
    matches: dict[str, str] = {}
    for song in estimates:
        options = by_title.get(_parts(song)[-1]) or by_key.get(title_key(_parts(song)[-1]), [])
        if len(options) > 1:
            mirrored = [o for o in options if _parts(song)[-len(_parts(o)) :] == _parts(o)]
            options = mirrored or options
        if len(options) > 1:
            choices = " or ".join(map(quoted, options))
            raise InputError(f"the song {quoted(song)} could be {choices}; mirror their folders")
        if options and (other := matches.setdefault(options[0], song)) != song:
            raise InputError(
                f"{quoted(other)} and {quoted(song)} both estimate {quoted(options[0])}; "
                "give each system's folder by itself"
            )
    return matches


def _tag(estimates: Songs, references: Songs) -> str:
    """Return the ending, such as a model's name, that alone keeps all songs from pairing."""
    first = next(iter(estimates))
    for mark in reversed([*_BEFORE_TAG.finditer(first)]):
        tag = first[mark.start() :]
        if all(song.endswith(tag) for song in estimates) and _matches(
            {song.removesuffix(tag): {} for song in estimates}, references
        ):
            return tag
    return ""


def _is_one_song(source: Any, songs: Songs) -> bool:
    """Return whether a folder holds stems itself, so that its own name says nothing."""
    return is_path(source) and list(songs) == [Path(os.path.abspath(source)).name]


def _drop_unused_subsets(paired: Paired, source: Any) -> None:
    """A whole data set may be given where only its test songs were separated."""
    used = {_parts(song)[0] for songs in paired.systems.values() for song in songs}
    for song in list(paired.references):
        subset, *below = _parts(song)
        if below and subset in SUBSETS and subset not in used:
            del paired.references[song]
            place = Path(source if is_path(source) else "", song.partition("/")[0])
            paired.skipped.append(Skipped(place, "no system has an estimate of any song in it"))


def _fold(songs: Iterable[dict[str, Any]], belongs: Callable[[str], bool]) -> str:
    """Make some stems parts of ``other``, and list them."""
    moved = set()
    for stems in songs:
        for name in [*filter(belongs, stems)]:
            _add_part(stems, OTHER, stems.pop(name))
            moved.add(stem_name(name))
    return ", ".join(sorted(moved))


def _fold_into_other(paired: Paired) -> None:
    """Count as ``other`` the instruments that only one side tells apart, as the data sets do."""
    estimates = [stems for system in paired.systems.values() for stems in system.values()]
    given, true = (
        {stem_name(name) for stems in songs for name in stems}
        for songs in (estimates, paired.references.values())
    )
    if OTHER not in given or len(given) <= 2:
        return
    kept = {*USUAL_STEMS, *given, *map(left_out_of, given)}
    if moved := _fold(
        paired.references.values(), lambda n: is_part(n) and stem_name(n) not in kept
    ):
        paired.notice("counted_as_other", f'no system separates {moved}, so "other" holds them')
    if true - {MIXTURE_NAME, ACCOMPANIMENT} == {*USUAL_STEMS} and (
        moved := _fold((own for own in estimates if OTHER in own), MORE_STEMS.__contains__)
    ):
        message = f'no reference has {moved}, so their estimates are added to that of "other"'
        paired.notice("counted_as_other", message)


def _drop_unplayed(paired: Paired) -> None:
    """MoisesDB has no folder for an instrument that a song lacks, and so gives it no score."""
    for song, true in paired.references.items():
        unplayed = {*USUAL_STEMS, *MORE_STEMS} - {*map(stem_name, true)}
        if not all(is_part(name) or name == MIXTURE_NAME for name in true):
            continue
        for stems in (system.get(song, {}) for system in paired.systems.values()):
            # Of two stems, "other" may be all the rest.
            if len(stems) > 2 and stems.keys() - unplayed:
                for name in sorted(unplayed.intersection(stems)):
                    reason = "the song's references have no folder for this stem"
                    file = stems.pop(name)
                    paired.skipped.append(
                        Skipped(Path(file) if is_path(file) else Path(song, name), reason)
                    )


def pair_songs(reference: Any, estimates: Mapping[str, Any], output: StrPath | None) -> Paired:
    """Pair each system's songs with the references by name, refusing what could go two ways."""
    skipped: list[Skipped] = []
    places = [reference, *estimates.values()]
    references = _find_songs(reference, output, skipped, places, {})
    paired = Paired(references, skipped=skipped)
    for system, source in estimates.items():
        songs = _find_songs(source, output, skipped, places, references)
        matches = _matches(songs, references)
        if len(references) == 1 and _is_one_song(source, songs):
            matches = dict(zip(references, songs, strict=True))
        if not matches and (tag := _tag(songs, references)):
            songs = {song.removesuffix(tag): stems for song, stems in songs.items()}
            matches = _matches(songs, references)
            message = f"the songs of {quoted(system)} are paired without their ending {quoted(tag)}"
            paired.notice("song_tag", message)
        if not matches:
            stray = next(iter(songs))
            hint = suggestion(stray, references) or f", such as {quoted(next(iter(references)))}"
            if _parts(stray)[-1] in MIXTURE_NAMES:  # Demucs and Spleeter name it after their input
                hint += "; name each folder of estimates after its song, not after the mixture"
            raise UsageError(
                f"no song of {quoted(system)} has a reference: {quoted(stray)} is not among the "
                f"references' songs{hint}"
            )
        paired.systems[system] = {song: songs[own] for song, own in matches.items()}
        for song in sorted(songs.keys() - matches.values()):
            place = Path(source if is_path(source) else system, song)
            skipped.append(Skipped(place, "no reference has this song's name", suspect=True))
    _drop_unused_subsets(paired, reference)
    _fold_into_other(paired)
    _drop_unplayed(paired)
    paired.skipped = list(dict.fromkeys(skipped))
    return paired
