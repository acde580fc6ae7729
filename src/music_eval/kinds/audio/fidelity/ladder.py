"""`prepare_fidelity_perturbations`: copies of audio under rising Gaussian noise."""

from __future__ import annotations

import itertools
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.errors import InputError, Unmeasurable, UsageError
from music_eval.core.files import file_sha256, make_folder, write_json, write_records
from music_eval.core.text import StrPath
from music_eval.dsp.levels import measure_levels
from music_eval.io.audio import Audio, open_audio
from music_eval.io.wav import write_wave_blocks
from music_eval.stats.bootstrap import SEED

SIGMAS = tuple(round(0.02 * step, 2) for step in range(11))
_TEXTS = {
    "claim": "A measure of fidelity should get worse as the noise rises (Huang et al., 2025).",
    "encoding": "16-bit WAVE at the source's rate: clipped, then rounded half to even.",
    "limitation": "Noise is one kind of damage; following it says nothing about musicality.",
}


def _write_noisy(path: Path, audio: Audio, sigma: float, seed: np.random.SeedSequence) -> float:
    """Write one rung, and return the share of its samples that had to be clipped."""
    generator, clipped = np.random.default_rng(seed), 0

    def blocks() -> Iterator[Any]:
        nonlocal clipped
        for _, block in audio.blocks():
            noisy = block.T + generator.normal(0, sigma, block.T.shape)
            clipped += int(((noisy < -1) | (noisy > 32767 / 32768)).sum())
            yield noisy

    write_wave_blocks(path, blocks(), audio.sample_rate, audio.channels)
    return clipped / (audio.frames * audio.channels)


def _rungs(
    index: int, source: StrPath, sigmas: Sequence[float], seed: int, folder: Path
) -> Iterator[tuple[dict[str, object], dict[str, object]]]:
    audio, reference = open_audio(source), f"reference/{index:04d}-{Path(source).name}"
    try:
        audio.check_measurable("it")
    except Unmeasurable as error:
        raise InputError(str(error), source) from None
    shutil.copyfile(source, make_folder(folder / "reference") / Path(reference).name)
    level, digest = measure_levels(audio).rms, file_sha256(source)
    for child, sigma in enumerate(sigmas, index * len(sigmas)):
        text = np.format_float_positional(sigma, trim="0")
        name = f"{index:04d}-{Path(source).stem}-noise-{text.replace('.', 'p')}"
        clipped = _write_noisy(
            folder / f"audio/{name}.wav",
            audio,
            sigma,
            np.random.SeedSequence(seed, spawn_key=(child,)),
        )
        labels = {"condition": "gaussian-noise", "noise_sigma": text}
        yield (
            {
                "id": name,
                "audio": f"audio/{name}.wav",
                "reference": reference,
                "source": Path(reference).name,
                "labels": labels,
            },
            {
                "id": name,
                "source": os.fspath(source),
                "source_sha256": digest,
                "sha256": file_sha256(folder / f"audio/{name}.wav"),
                "noise_sigma": sigma,
                "snr_db": 20 * math.log10(level / sigma) if sigma and level else None,
                "clipped_sample_ratio_before_pcm_encoding": clipped,
                "spawn_key": [child],
            },
        )


def prepare_fidelity_perturbations(
    sources: Sequence[StrPath],
    output: StrPath,
    *,
    seed: int = SEED,
    sigmas: Sequence[float] = SIGMAS,
) -> list[dict[str, Any]]:
    """Write the audio, manifest.jsonl and provenance.json into a new folder; return the cases.

    Parameters
    ----------
    sources : the audio files to add noise to
    output : a folder that does not exist yet
    seed : fixes the noise
    sigmas : the noise's standard deviation at each level, in rising order

    Returns
    -------
    The lines of the manifest.

    Raises
    ------
    InputError : if a source cannot be read
    UsageError : if the sigmas do not rise, or `output` exists
    """
    levels = [float(sigma) + 0.0 for sigma in sigmas]
    steps = itertools.pairwise([*levels, math.inf])
    if not levels or not all(0 <= low < high for low, high in steps):
        raise UsageError("sigmas must be finite, at least 0 and strictly increasing")
    if not sources:
        raise UsageError("name at least one source")
    if os.path.lexists(output):
        raise UsageError(f"{output} exists; choose a new folder")
    parent = make_folder(Path(output).absolute().parent)
    with tempfile.TemporaryDirectory(prefix=".ladder-", dir=parent) as scratch:
        draft = Path(scratch, "ladder")
        rungs = [
            rung
            for index, source in enumerate(sources)
            for rung in _rungs(index, source, levels, seed, draft)
        ]
        write_records(draft / "manifest.jsonl", (case for case, _ in rungs))
        head = {
            "schema_version": 1,
            "protocol": "mad-fidelity-gaussian-noise-strengths",
            "seed": seed,
            "noise_sigmas": levels,
        }
        write_json(
            draft / "provenance.json", {**head, **_TEXTS, "cases": [facts for _, facts in rungs]}
        )
        os.rename(draft, output)
    return [case for case, _ in rungs]
