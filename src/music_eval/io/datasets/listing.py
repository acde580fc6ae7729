"""The cases in the shards and remote files that a run was pointed at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from music_eval.core.evidence import Finding
from music_eval.core.kind import FoundFile, Skipped
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.io.datasets import parquet, tar
from music_eval.io.datasets.columns import Rows
from music_eval.io.datasets.places import RemoteFile, is_remote
from music_eval.io.datasets.shard import Row, Shard, WholeFile
from music_eval.io.folders import AUDIO_SUFFIXES


def is_table(file: FoundFile) -> bool:
    return file.name.lower().endswith(parquet.SUFFIXES)


def is_data_set(given: StrPath) -> bool:
    """Return whether a path names a shard, or anything remote."""
    return is_remote(given) or str(given).lower().endswith((*parquet.SUFFIXES, *tar.SUFFIXES))


def is_packed(file: FoundFile) -> bool:
    """Return whether a file holds its audio in some other way than as a local file."""
    if isinstance(file, RemoteFile) and file.path.suffix.lower() in AUDIO_SUFFIXES:
        return True
    return is_data_set(file.name)


def _rows_in(file: FoundFile) -> Iterator[Row | Skipped]:
    shard = Shard.of(file)
    if is_table(file):
        yield from parquet.parquet_rows(shard)
    elif file.name.lower().endswith(tar.SUFFIXES):
        yield from tar.tar_rows(shard)
    else:
        yield Row(WholeFile(shard, None), {}, shard.name, file.name)


def packed_cases(files: Sequence[FoundFile]) -> Iterator[Record | Skipped | Finding]:
    """Yield a manifest line for each row of these files. No audio is read yet."""
    rows = Rows()
    for file in files:
        is_empty = True
        for item in _rows_in(file):
            is_empty = False
            if isinstance(item, Row):
                rows.add(item)
            else:
                yield item
        if is_empty:
            yield Skipped(file.path, "it has no rows", suspect=True)
    yield from rows.lines()
    yield from rows.findings()
