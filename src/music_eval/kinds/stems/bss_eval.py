"""BSS Eval v4 in windows of one second, as museval computes it, in one pass per step.

All signals given here have one rate, shape and length.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.distortion import pair_sums, ratio_db
from music_eval.dsp.spectrum import fast_length
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples
from music_eval.kinds.stems.filters import TAPS, correlations, fit_filters, stacked

Mask = NDArray[np.bool_]
_Spectra = NDArray[np.complex128]
_GLANCE_FRAMES = 16
_INAUDIBLE_POWER = 1e-7  # -70 dBFS


def window_layout(audio: Audio) -> tuple[int, int]:
    """Return the length of a window and how many are whole. A shorter song is one window."""
    length = min(audio.sample_rate, audio.frames)
    return length, audio.frames // length


def _is_mute(block: Samples) -> bool:
    """Return whether the channels add up to zero throughout, which is museval's silence."""
    return not (block[:, :_GLANCE_FRAMES].sum(axis=0).any() or block.sum(axis=0).any())


@dataclass(frozen=True)
class StemSums:
    """One row for each window of a stem, and a last one for any frames after the last window.

    Attributes
    ----------
    estimate, mixture : the `pair_sums` of each with the reference; zeros without a mixture
    mute : whether the estimate, and the reference, are silent in museval's sense
    """

    estimate: FloatArray
    mixture: FloatArray
    mute: Mask

    @property
    def reference_energy(self) -> FloatArray:
        return self.estimate[:, 3]

    @property
    def estimate_energy(self) -> FloatArray:
        return self.estimate[:, 2]


def stem_sums(
    pairs: Mapping[str, tuple[Audio, Audio]], mixture: Audio | None
) -> dict[str, StemSums]:
    """Return all that needs no filter, for each stem's (estimate, reference)."""
    model = next(iter(pairs.values()))[1]
    length, _ = window_layout(model)
    starts = range(0, model.frames, length)
    rows = len(starts)
    found = {
        name: StemSums(np.zeros((rows, 6)), np.zeros((rows, 6)), np.zeros((rows, 2), bool))
        for name in pairs
    }
    for row, start in enumerate(starts):
        mixed = mixture.read(start, start + length, dtype=np.float64) if mixture else None
        for name, sides in pairs.items():
            ours, theirs = (side.read(start, start + length, dtype=np.float64) for side in sides)
            found[name].estimate[row] = pair_sums(ours, theirs)
            found[name].mute[row] = _is_mute(ours), _is_mute(theirs)
            if mixed is not None:
                found[name].mixture[row] = pair_sums(mixed, theirs)
    return found


def scored_windows(group: Sequence[StemSums], count: int) -> Mask:
    """Return the windows in which no estimate or reference of a group is silent.

    museval refuses a signal that is silent throughout. Here it leaves no window out.
    """
    mute = np.concatenate([stem.mute for stem in group], axis=1)
    return mute[:count, ~mute.all(axis=0)].sum(axis=1) == 0


def hidden_share(group: Sequence[StemSums], count: int, samples: int) -> float:
    """Return the share of the windows that are left out only because an estimate is silent.

    `samples` is the size of a window. An estimate that is silent where its reference is
    inaudible is right, so that window counts as one with a silent reference.
    """
    open_to_score, hidden = np.ones(count, bool), np.zeros(count, bool)
    for stem in group:
        ours, theirs = (stem.mute & ~stem.mute.all(axis=0))[:count].T
        is_audible = stem.reference_energy[:count] > _INAUDIBLE_POWER * samples
        open_to_score &= ~theirs & (is_audible | ~ours)
        hidden |= ours
    return float(hidden[open_to_score].mean()) if open_to_score.any() else 0.0


def window_sdr_db(sums: FloatArray, scored: Mask) -> FloatArray:
    """Return each window's SDR from `pair_sums`; NaN in those that are left out."""
    whole = sums[: len(scored)]
    return np.where(scored, ratio_db(whole[:, 3], whole[:, 5]), np.nan)


def _energy(spectra: _Spectra) -> float:
    """Return what is proportional to the energy of real signals of even length (Parseval)."""
    ends = spectra[:, [0, -1]]
    return float(2 * np.vdot(spectra, spectra).real - np.vdot(ends, ends).real)


def _responses(filters: FloatArray, size: int) -> _Spectra:
    return np.fft.rfft(np.ascontiguousarray(filters.transpose(1, 2, 0)), size)


def _filtered(responses: _Spectra, spectra: _Spectra) -> _Spectra:
    """Return the outputs of (inputs, outputs, bins) for spectra of shape (inputs, bins)."""
    outputs = responses[0] * spectra[0]
    for response, spectrum in zip(responses[1:], spectra[1:], strict=True):
        outputs += response * spectrum
    return outputs


def filtered_ratios_db(
    pairs: Sequence[tuple[Audio, Audio]], scored: Mask, wanted: Sequence[int]
) -> FloatArray:
    """Return ISR, SIR and SAR, of shape (wanted stems, 3, windows); NaN where left out.

    `pairs` holds the (estimate, reference) of every stem of a group, and `wanted` the positions
    of those to score.
    """
    ratios = np.full((len(wanted), 3, len(scored)), np.nan)
    if not (wanted and scored.any()):
        return ratios
    references, estimates = [pair[1] for pair in pairs], [pairs[stem][0] for stem in wanted]
    channels, length = references[0].channels, window_layout(references[0])[0]
    inputs, size = channels * len(references), fast_length(length + TAPS - 1)
    sums = correlations(references, estimates)
    from_all = fit_filters(sums[:, :, :inputs], sums[:, :, inputs:])
    stems = []
    for row, stem in enumerate(wanted):
        own = slice(stem * channels, (stem + 1) * channels)
        outputs = slice(row * channels, (row + 1) * channels)
        from_own = fit_filters(sums[:, own, own], sums[:, own, inputs:][:, :, outputs])
        responses = _responses(from_own, size), _responses(from_all[:, :, outputs], size)
        stems.append((own, outputs, *responses))
    padded = np.zeros((inputs + channels * len(wanted), size))
    for window in np.flatnonzero(scored).tolist():
        start = window * length
        padded[:, :length] = stacked([*references, *estimates], start, start + length)
        true, estimated = np.split(np.fft.rfft(padded), [inputs])
        for row, (own, outputs, own_responses, all_responses) in enumerate(stems):
            target, explained = _filtered(own_responses, true[own]), _filtered(all_responses, true)
            signals = true[own], target, explained
            errors = target - true[own], explained - target, estimated[outputs] - explained
            ratios[row, :, window] = ratio_db([*map(_energy, signals)], [*map(_energy, errors)])
    return ratios
