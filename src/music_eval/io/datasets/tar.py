"""WebDataset tar shards. Members are read where they lie, and their names are only text."""

from __future__ import annotations

import gzip
import json
import re
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from posixpath import splitext
from typing import IO, Any, cast

from music_eval.core.errors import InputError
from music_eval.core.kind import Skipped
from music_eval.core.packed import Packed
from music_eval.core.text import decode_text
from music_eval.core.wording import counted
from music_eval.io.datasets.places import reading
from music_eval.io.datasets.shard import (
    MOST_MEMBER_BYTES,
    TOO_LARGE,
    Member,
    Row,
    Shard,
    read_up_to,
)
from music_eval.io.folders import AUDIO_SUFFIXES

SUFFIXES = (".tar", ".tar.gz", ".tgz")
SIDECARS = ("json", "txt", "text", "cls")
_MOST_SIDECAR_BYTES = 16 << 20
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__\w+(__|MACOSX)($|/)|__MACOSX/)")
_CUT = "the shard is cut short here; write or copy it again"


def _unzipped(file: IO[bytes]) -> IO[bytes]:
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file


class TarMember(Member):
    __slots__ = ("offset", "size")

    def __init__(self, shard: Shard, name: str, offset: int, size: int) -> None:
        super().__init__(shard, name)
        self.offset, self.size = offset, size

    def place(self) -> tuple[object, object]:
        return None, (self.offset, self.size)

    def reader(self, file: IO[bytes]) -> Callable[[tuple[int, int]], bytes]:
        stream = _unzipped(file)

        def read(place: tuple[int, int]) -> bytes:
            stream.seek(place[0])
            if len(content := read_up_to(stream, place[1])) < place[1]:
                raise InputError(_CUT)
            return content

        return read


def sidecar_columns(extension: str, content: Any) -> dict[str, Any]:
    """Return the columns of ``json``, ``txt`` or ``lyrics.txt``, or raise `ValueError`."""
    name, _, kind = extension.rpartition(".")
    if isinstance(content, bytes):
        # A stray byte in a caption, or pandas' NaN, is no reason to fail the audio.
        content = decode_text(content, errors="replace").strip()
        content = json.loads(content) if kind == "json" else content
    return content if isinstance(content, dict) else {name or kind: content}


@dataclass
class _Listing:
    """What one pass over a shard finds.

    Attributes
    ----------
    sidecars : a name without its last extension → that extension → each content of that name
    faults : what is wrong with the shard itself
    """

    shard: Shard
    audio: list[tuple[str, Packed]] = field(default_factory=list)
    sidecars: dict[str, dict[str, list[bytes]]] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    _stored: dict[str, tuple[int, int]] = field(default_factory=dict)

    def _member(self, entry: tarfile.TarInfo, name: str) -> Packed:
        if entry.isreg() and not entry.issparse():
            self._stored[entry.name] = entry.offset_data, entry.size
        # tar stores the second name of one file as a link to the first.
        place = self._stored.get(entry.linkname if entry.islnk() else entry.name)
        if place is None:
            return self.shard.damaged("is a link or a special file; pack the audio itself", name)
        if place[1] > MOST_MEMBER_BYTES:
            return self.shard.damaged(TOO_LARGE, name)
        return TarMember(self.shard, name, *place)

    def _take(self, entry: tarfile.TarInfo, stream: IO[bytes]) -> None:
        name = entry.name.removeprefix("./")
        stem, suffix = splitext(name)
        if entry.isdir():
            return
        if _HIDDEN.search(name):
            self.others.append(name)
        elif suffix.lower() in AUDIO_SUFFIXES:
            self.audio.append((name, self._member(entry, name)))
        elif suffix[1:].lower() in SIDECARS and entry.isreg() and entry.size <= _MOST_SIDECAR_BYTES:
            stream.seek(entry.offset_data)
            versions = self.sidecars.setdefault(stem, {}).setdefault(suffix[1:].lower(), [])
            versions.append(stream.read(entry.size))
        else:
            self.others.append(name)

    def read(self, stream: IO[bytes]) -> None:
        """Go through the headers. tarfile passes over a bad one, and a missing end, in silence."""
        blocks: Counter[str] = Counter()

        class Noted(tarfile.TarInfo):
            @classmethod
            def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
                try:
                    entry = super().fromtarfile(archive)
                except tarfile.HeaderError as error:
                    blocks[type(error).__name__] += 1
                    raise
                blocks["EOFHeaderError"] = 0
                return entry

        with tarfile.TarFile(fileobj=stream, tarinfo=Noted, ignore_zeros=True) as archive:
            while entry := archive.next():
                self._take(entry, stream)
        if blocks["InvalidHeaderError"]:
            self.faults.append("some of its headers are damaged, so members may be lost")
        elif not blocks["EOFHeaderError"]:
            self.faults.append(_CUT)


def _row(listing: _Listing, name: str, audio: Packed, sidecars: dict[str, bytes]) -> Row:
    columns: dict[str, Any] = {}
    for extension, content in sidecars.items():
        try:
            columns.update(sidecar_columns(extension, content))
        except (ValueError, RecursionError) as error:
            audio = listing.shard.damaged(f"its .{extension} cannot be read: {error}", name)
    return Row(audio, columns, f"{listing.shard.name}#{name}", splitext(name)[0])


def _rows(listing: _Listing) -> Iterator[Row]:
    """Give audio its sidecars: ``a.json`` and ``a.lyrics.txt`` go with ``a.mix.wav``."""
    stems = {splitext(name)[0] for name, _ in listing.audio}
    by_key: dict[str, dict[str, list[bytes]]] = {}
    for stem, own in listing.sidecars.items():
        key, column = splitext(stem)
        if stem in stems or not column[1:].isidentifier():
            key, column = stem, ""
        by_key.setdefault(key, {}).update({f"{column}.{e}"[1:]: own[e] for e in own})
    used: Counter[str] = Counter()
    orphans = set(by_key)
    totals, seen = Counter(name for name, _ in listing.audio), Counter[str]()
    for name, audio in listing.audio:
        keys = dict.fromkeys([splitext(splitext(name)[0])[0], splitext(name)[0]])
        # Joined shards repeat a name, each time with its sidecars. Otherwise the last is an update.
        sidecars = {
            extension: versions[seen[name] if len(versions) == totals[name] else -1]
            for key in keys
            for extension, versions in by_key.get(key, {}).items()
        }
        seen[name] += 1
        used.update(sidecars.keys())
        orphans.difference_update(keys)
        yield _row(listing, name, audio, sidecars)
    for key in sorted(orphans):
        # One that looks like the other samples' has lost its audio; any other is a note.
        if any(2 * used[extension] > len(listing.audio) for extension in by_key[key]):
            lost = listing.shard.damaged("this sample has no audio member", key)
            yield Row(lost, {}, f"{listing.shard.name}#{key}", key)
        else:
            listing.others += [f"{key}.{extension}" for extension in by_key[key]]


def tar_rows(shard: Shard) -> Iterator[Row | Skipped]:
    """Yield a row for each audio member, and a failing one for damage to the shard itself."""
    listing = _Listing(shard)
    try:
        with reading(None), shard.open(ahead=True) as file:
            listing.read(_unzipped(file))
    except InputError as error:
        listing.faults.append(error.cause)
    yield from _rows(listing)
    for cause in listing.faults:
        yield Row(shard.damaged(cause), {}, shard.name)
    if listing.others or not (listing.audio or listing.faults):
        members = counted(len(listing.others), "member")
        example = "".join(f", such as {name}" for name in listing.others[:1])
        reason = f"no case reads {members} of it{example}" if listing.audio else "it holds no audio"
        yield Skipped(shard.path, reason)
