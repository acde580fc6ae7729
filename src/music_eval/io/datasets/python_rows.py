"""Audio as loaders hold it: bytes, open files, and the rows of `datasets` and WebDataset."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from music_eval.core.errors import InputError
from music_eval.core.packed import Damaged
from music_eval.io.datasets.places import reading
from music_eval.io.datasets.shard import Row
from music_eval.io.datasets.tar import SIDECARS, sidecar_columns
from music_eval.io.folders import AUDIO_SUFFIXES
from music_eval.io.tensors import SAMPLE_KEYS, as_array, samples_and_rate


def _content_of(file: Any) -> bytes:
    """Read from the start: a buffer that was just written to stands at its end."""
    with reading(getattr(file, "name", None) and str(file.name)):
        if getattr(file, "seekable", bool)():
            file.seek(0)
        if not isinstance(file.read(0), bytes):
            raise InputError('an open file must be binary; open it with "rb"')
        return bytes(file.read())


def _decoded(decoder: Any) -> Any:
    try:
        with reading(None):
            samples = decoder.get_all_samples()
    except InputError as error:
        return Damaged(error.cause)
    return as_array(samples.data).T, samples.sample_rate


def stored_audio(value: Any) -> Any:
    """Return bytes, a path or samples for one of the forms in which files are held; else None."""
    if isinstance(value, Damaged):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping) and "bytes" in value and value.keys() <= {"bytes", "path"}:
        return stored_audio(value["bytes"]) or value.get("path") or Damaged("has no audio")
    if hasattr(value, "get_all_samples"):  # torchcodec's decoder, as `datasets` gives it
        return _decoded(value)
    is_file = hasattr(value, "read") and (hasattr(value, "seek") or hasattr(value, "close"))
    return _content_of(value) if is_file else None


def _sample_row(sample: Mapping[str, Any]) -> Row:
    """Return the row of a WebDataset sample, whose keys are its members' extensions."""
    key = str(sample["__key__"])
    audio: Any = None
    columns: dict[str, Any] = {}
    for extension, content in sample.items():
        kind = extension.rpartition(".")[2].lower()
        if f".{kind}" in AUDIO_SUFFIXES:
            if audio is not None:
                raise InputError(f"sample {key} has several audio members; keep one in each")
            audio = content
        try:
            columns.update(sidecar_columns(extension, content) if kind in SIDECARS else {})
        except (ValueError, RecursionError) as error:
            return Row(Damaged(f"its .{extension} cannot be read: {error}"), {}, key=key)
    return Row(Damaged("this sample has no audio") if audio is None else audio, columns, key=key)


def row_of(data: Any) -> Row | None:
    """Return a dict's audio and its other keys; None if it holds audio as a manifest line does."""
    if not isinstance(data, Mapping):
        return None
    if parts := samples_and_rate(data):
        own = {*SAMPLE_KEYS, "sampling_rate", "path"}
        return Row(parts, {key: value for key, value in data.items() if key not in own})
    if "audio" not in data:
        return _sample_row(data) if "__key__" in data else None
    given = data["audio"]
    is_decoded = isinstance(given, Mapping) and "array" in given
    audio = samples_and_rate(given) if is_decoded else stored_audio(given)
    columns = {key: value for key, value in data.items() if key != "audio"}
    if given is None and "id" not in data:
        audio = Damaged("has no audio")
    return None if audio is None else Row(audio, columns)
