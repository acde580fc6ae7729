"""Which song and stem a file holds, by the ways in which separators and data sets name them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from music_eval.core.errors import InputError, quoted
from music_eval.core.rules import folded
from music_eval.kinds.stems.names import USUAL_STEMS, left_out_of, stem_name

MIXTURE_NAME = "mixture"
MIXTURE_NAMES = (MIXTURE_NAME, "mix")
# With the usual ones, these are MoisesDB's stems and those of UVR's models.
MORE_STEMS = (
    *("guitar", "piano", "other_keys", "other_plucked", "bowed_strings", "percussion", "wind"),
    *("strings", "synthesizer", "woodwinds", "brass"),
)
_IN_BRACKETS = re.compile(r"[ _-]*\(([^()]+)\)")
_BETWEEN = re.compile(r"[ _.-]+")
_BATCH_NUMBER = re.compile(r"^(\d{10}_)?\d+_")  # UVR numbers a batch, and may put the time first


@dataclass(frozen=True)
class Place:
    """A file's song, as a path below the folder, and its stem. A part is one of several files."""

    song: PurePosixPath
    stem: str
    is_part: bool = False


def title_key(title: str) -> str:
    """Return what is left of a song's name when a separator has made it safe for a file."""
    return re.sub(r"[\W_]+", "", folded(title))


def _stem(written: str) -> str:
    return MIXTURE_NAME if stem_name(written) in MIXTURE_NAMES else stem_name(written)


class FileNames:
    """Places the files of one folder. For estimates, the references' songs and stems help."""

    def __init__(self, references: Mapping[str, Collection[str]]) -> None:
        self._titles = {title_key(PurePosixPath(song).name) for song in references}
        true = (stem_name(name) for stems in references.values() for name in stems)
        self._stems = {*USUAL_STEMS, *MORE_STEMS, MIXTURE_NAME, *true}

    def _is_stem(self, written: str) -> bool:
        return (left_out_of(_stem(written)) or _stem(written)) in self._stems

    def _splits(self, name: str) -> Iterator[tuple[str, str]]:
        """Yield (title, stem) for ``Song_(Vocals)_model`` and ``Song_vocals``."""
        ways = [(name[: found.start()], found[1]) for found in _IN_BRACKETS.finditer(name)]
        ways += [(name[: found.start()], name[found.end() :]) for found in _BETWEEN.finditer(name)]
        for title, stem in ways:
            if title and self._is_stem(stem):
                is_known = title_key(title) in self._titles
                yield title if is_known else _BATCH_NUMBER.sub("", title), _stem(stem)

    def _titled(self, files: Sequence[PurePosixPath]) -> Iterator[tuple[PurePosixPath, Place]]:
        """Yield the files of one folder that have their song's title in their names."""
        ways = {file: [*self._splits(file.stem)] for file in files if not self._is_stem(file.stem)}
        stems_of = defaultdict(set)
        for title, stem in (own[0] for own in ways.values() if own):
            stems_of[title].add(stem)
        for file, own in ways.items():
            known = [way for way in own if title_key(way[0]) in self._titles]
            if len(known) > 1:
                choices = " or ".join(f"{quoted(stem)} of {quoted(title)}" for title, stem in known)
                raise InputError(f"could be {choices}; give each song a folder", str(file))
            for title, stem in known or own[:1]:
                is_inside = _stem(title) == MIXTURE_NAME or title == file.parent.name
                # "lead vocals" is a stem of its own, unless "lead" has further stems.
                if known or is_inside or len(stems_of[title]) > 1:
                    yield file, Place(file.parent if is_inside else file.parent / title, stem)

    def _is_named_by_stem(self, folder: PurePosixPath, files: Sequence[PurePosixPath]) -> bool:
        """Return whether a folder holds one stem, and not a song that is called "Piano"."""
        held = {_stem(file.stem) for file in files} - {_stem(folder.name)}
        return self._is_stem(folder.name) and held.isdisjoint((*USUAL_STEMS, MIXTURE_NAME))

    def places(self, names: Collection[str]) -> dict[str, Place]:
        """Return the place of each file, given by its path below the folder."""
        folders = defaultdict(list)
        for file in map(PurePosixPath, names):
            folders[file.parent].append(file)
        by_stem = [f for f, files in folders.items() if self._is_named_by_stem(f, files)]
        # vocals/Song.wav and drums/Song.wav repeat their titles, and the parts of a stem do not.
        listings = [{file.stem for file in folders[folder]} for folder in by_stem]
        repeated = set.intersection(*listings) if len(listings) > 1 else set()
        has_one_parent = len({folder.parent for folder in by_stem}) == 1
        titles = {name for name in repeated if has_one_parent and not name.isdecimal()}
        found: dict[PurePosixPath, Place] = {}
        for folder, files in folders.items():
            if folder not in by_stem:
                # Demucs names the folder after its input, less the last extension.
                song = PurePosixPath(folder.as_posix().removesuffix(".stem"))
                found |= {file: Place(song, _stem(file.stem)) for file in files}
                found |= dict(self._titled(files))
                continue
            for file in files:
                is_song = file.stem in titles or title_key(file.stem) in self._titles
                song = folder.parent / file.stem if is_song else folder.parent
                found[file] = Place(song, _stem(folder.name), is_part=not is_song)
        return {file.as_posix(): place for file, place in found.items()}
