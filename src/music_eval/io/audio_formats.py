"""Whether a file is audio, and which decoder it needs, without decoding it."""

from __future__ import annotations

import io

from music_eval.core.errors import InputError
from music_eval.core.text import StrPath, file_size
from music_eval.io.containers.recognition import container_of
from music_eval.io.wav import CompressedWave, is_wave, read_wave


def _container_to_decode(path: StrPath | bytes) -> str | None:
    """Return the container that a decoder must read: "" if it is unknown, None for plain WAVE."""
    with io.BytesIO(path) if isinstance(path, bytes) else open(path, "rb") as file:
        if not is_wave(file.read(12)):
            return container_of(file) or ""
        try:
            read_wave(file)
        except InputError as error:
            return "wav" if isinstance(error, CompressedWave) else None
    return None


def decoder_needed(path: StrPath) -> str | None:
    """Return what must be installed before a file can be read; None if nothing must."""
    if not (container := _container_to_decode(path)):
        return None
    from music_eval.io import decoders

    return decoders.missing_decoder(container)


def decoder_identity(path: StrPath | bytes) -> str:
    """Return a file's decoder and, after a semicolon, all that are installed; "" for WAV."""
    if (container := _container_to_decode(path)) is None:
        return ""
    from music_eval.io import decoders

    return f"{decoders.decoder_name(container)}; {decoders.installed_decoders()}"


def looks_like_audio(path: StrPath) -> bool:
    """Return whether a file begins like audio in a format that we know."""
    try:
        file_size(path)
        with open(path, "rb") as file:
            return is_wave(file.read(12)) or container_of(file) is not None
    except (OSError, InputError):
        return False
