"""The fields of an audio case, and audio files, folders and arrays as cases."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from music_eval.core import rules
from music_eval.core.declarations import builtin_fields
from music_eval.core.errors import InputError, UsageError
from music_eval.core.evidence import Finding
from music_eval.core.extras import install_hint, is_installed
from music_eval.core.fields import Field
from music_eval.core.kind import FoundFile, References, Skipped, case_ids
from music_eval.core.packed import Packed
from music_eval.core.wording import counted, with_verb
from music_eval.io.audio import Audio, open_audio
from music_eval.io.audio_formats import decoder_identity, decoder_needed
from music_eval.io.datasets.listing import is_packed, is_table, packed_cases
from music_eval.io.datasets.places import RemoteFile
from music_eval.io.datasets.python_rows import row_of, stored_audio
from music_eval.io.datasets.shard import Row
from music_eval.io.folders import is_audio_file, pair_by_name
from music_eval.io.tensors import clips_of, is_array, samples_and_rate
from music_eval.kinds.audio.generation_record import generation_record
from music_eval.kinds.audio.requests.fields import GUIDE_FIELDS, REQUEST_FIELDS


def _paired(own: Sequence[FoundFile], references: References) -> Iterator[dict[str, object]]:
    """An unmatched name points at the file that should be there, so its case fails as missing."""
    theirs = [f.name for f in references.files if is_audio_file(f.path) and not _is_fadtk_copy(f)]
    pairs = pair_by_name([file.name for file in own], theirs)
    for case_id, file, (_, partner) in zip(case_ids(own), own, pairs, strict=False):
        reference = Path(references.given, partner or file.name)
        yield {"id": case_id, "audio": file.path, "reference": reference}
    if folder := next((file.folder for file in own if file.folder), None):
        for name in (partner for _, partner in pairs[len(own) :] if partner):
            yield {"id": name, "audio": folder / name, "reference": Path(references.given, name)}


def _is_fadtk_copy(file: FoundFile) -> bool:
    """Return whether a file is one of the resampled copies that fadtk leaves in a folder."""
    if file.folder is None or not re.match(r"convert/[0-9]+/", file.name):
        return False
    return (file.folder / "embeddings").is_dir()


def _clips(data: object) -> Sequence[Any] | None:
    """Return the clips in audio that was given from Python; None if it is something else."""
    if isinstance(data, Audio | Packed):
        return [data]
    if (stored := stored_audio(data)) is not None:
        return [stored]
    if is_array(data):
        raise UsageError("samples need their rate: pass (samples, rate)")
    parts = samples_and_rate(data)
    return None if parts is None else clips_of(*parts)


_WORDS = "music_eval.kinds.audio.lyrics.formats:open_words"
FIELDS = (
    Field("audio", files="one", reader=open_audio),
    Field("reference", files="one", reader=open_audio),
    Field("tempo_bpm", rule=rules.positive),
    Field("key", rule=rules.non_blank),
    *REQUEST_FIELDS,
    Field("lyrics", files="one", or_text=True, reader=_WORDS),
    Field("transcript", files="one", or_text=True, reader=_WORDS),
    Field("language", rule=rules.non_blank),
    Field("generation", rule=generation_record),
)


def _loose(
    files: Sequence[FoundFile], references: References | None
) -> Iterator[Mapping[str, object] | Skipped]:
    yield from (Skipped(f.path, "it is fadtk's copy of a clip") for f in files if _is_fadtk_copy(f))
    files = [file for file in files if not _is_fadtk_copy(file)]
    is_audio = [is_audio_file(file.path) for file in files]
    if not any(is_audio):
        return
    # A file that was named beside audio is tried as audio, and fails if it is not.
    own = [file for file, sure in zip(files, is_audio, strict=True) if sure or not file.folder]
    if references and references.is_folder:
        yield from _paired(own, references)
        return
    for case_id, file in zip(case_ids(own), own, strict=True):
        yield {"id": case_id, "audio": file.path, "reference": references and references.given}


def discover(
    files: Sequence[FoundFile], references: References | None
) -> Iterator[Mapping[str, object] | Skipped | Finding]:
    packed = [file for file in files if is_packed(file)]
    local = [file for file in files if not (is_packed(file) or isinstance(file, RemoteFile))]
    loose = list(_loose(local, references))
    yield from loose
    # Beside audio files, a table in the folder is more likely to describe them than to hold more.
    for file in list(packed) if loose else ():
        if file.folder and references:
            yield Skipped(file.path, "nothing in it can be paired with --reference")
            packed.remove(file)
        elif file.folder and is_table(file) and not is_installed("pyarrow"):
            yield Skipped(file.path, f"to read Parquet, {install_hint('data')}", suspect=True)
            packed.remove(file)
    if packed and references:
        raise UsageError(
            f"{packed[0].name} takes no --reference; a Parquet file can hold a reference column"
        )
    yield from packed_cases(packed)


def records_of(data: Any, reference: Any) -> Sequence[Mapping[str, object] | Row] | None:
    row = row_of(data)
    given = row.audio if row else data
    if (clips := [given] if row and isinstance(given, str) else _clips(given)) is None:
        return None
    references = _clips(reference) or [reference]
    if len(references) not in (1, len(clips)):
        have = with_verb(len(clips), "clip", "has", "have")
        raise UsageError(
            f"{have} {counted(len(references), 'reference')}; give one each, or one for all"
        )
    pairs = zip(clips, itertools.cycle(references))
    if row is None:
        return [{"audio": clip, "reference": own} for clip, own in pairs]
    if reference is not None and "reference" in row.columns:
        raise UsageError("a case that names its own reference takes no other")
    return [
        replace(row, audio=clip, columns={"reference": own, **row.columns}) for clip, own in pairs
    ]


def plain_data(field: Field, value: Any) -> Any:
    if not (field.reader is open_audio or field in GUIDE_FIELDS):
        return value
    if (parts := samples_and_rate(value)) is None:
        return value if (stored := stored_audio(value)) is None else stored
    if len(clips := clips_of(*parts)) > 1:
        raise InputError(f"is a batch of {len(clips)} clips; make a case for each")
    return clips[0]


def decoder(field: Field, path: Path) -> str:
    may_be_audio = field in FIELDS or field not in builtin_fields()
    is_audio = field.playable or (may_be_audio and is_audio_file(path))
    return decoder_identity(path) if is_audio else ""


def missing_decoder(field: Field, path: Path) -> str | None:
    is_audio = field.reader is open_audio or (field in GUIDE_FIELDS and is_audio_file(path))
    return decoder_needed(path) if is_audio else None
