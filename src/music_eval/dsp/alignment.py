"""One waveform against another of the same rate and channels: lag, gain and where they part."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.distortion import pair_sums
from music_eval.dsp.levels import Levels, pearson
from music_eval.dsp.spectrum import fast_length
from music_eval.io.audio import Audio

_EXCERPTS = 3
_EXCERPT_SECONDS = 2.0
# A steady tone fits at every period; among fits this close, the smallest lag is the answer.
_TIE = 1e-5
_LEAST_CORRELATION = 0.2


@dataclass(frozen=True)
class Overlap:
    """Sums per channel over the frames that two signals share at some lag.

    Each column of `sums` holds the `pair_sums` of a channel. Frames are counted in the reference.
    """

    frames: int
    sums: FloatArray
    first_difference_frame: int | None
    first_divergence_frame: int | None

    @classmethod
    def with_itself(cls, levels: Levels) -> Overlap:
        """Return the overlap of two equal signals, which their levels already tell."""
        squares = np.diag(levels.products)
        sums = np.array([levels.sums, levels.sums, squares, squares, squares, 0 * squares])
        return cls(levels.frames, sums, None, None)

    def _totals(self, channel: int | None) -> tuple[int, list[float]]:
        chosen = self.sums if channel is None else self.sums[:, [channel]]
        return self.frames * chosen.shape[1], chosen.sum(axis=1).tolist()

    def correlation(self, channel: int | None = None) -> float | None:
        """Return Pearson's r: 1 for equal samples, else None if a side is constant."""
        count, (c, r, cc, rr, cr, error) = self._totals(channel)
        return 1.0 if error == 0 else pearson(count, (c, r), (cc, rr), cr)

    def nrmse(self, channel: int | None = None) -> float | None:
        """Return the RMS of the difference over the reference's; None if only that is silent."""
        _, (_, _, _, rr, _, error) = self._totals(channel)
        return 0.0 if error == 0 else float((error / rr) ** 0.5) if rr else None

    def gain(self, channel: int | None = None) -> float | None:
        """Return the least-squares factor from reference to candidate; None if that is silent."""
        _, (_, _, _, rr, cr, _) = self._totals(channel)
        return cr / rr if rr else None

    def residual(self) -> float | None:
        """Return the RMS that the best gain leaves unexplained, as a share of the candidate's."""
        _, (_, _, cc, rr, cr, _) = self._totals(None)
        return float(max(0.0, 1 - (cr / cc) * (cr / rr)) ** 0.5) if cc and rr else None


def same_samples(candidate: Audio, reference: Audio) -> bool:
    """Return whether two signals have one rate, one shape and equal samples."""
    shapes = {(side.sample_rate, side.channels, side.frames) for side in (candidate, reference)}
    return len(shapes) == 1 and all(
        np.array_equal(block, reference.read(start, start + block.shape[1]))
        for start, block in candidate.blocks()
    )


def compare_at_lag(
    candidate: Audio, reference: Audio, lag: int = 0, tolerance: float = 1e-3
) -> Overlap:
    """Hold candidate frame i + `lag` against reference frame i; diverging means > `tolerance`."""
    first, last = max(0, -lag), min(reference.frames, candidate.frames - lag)
    sums = np.zeros((6, reference.channels))
    firsts: list[int | None] = [None, None]
    for start in range(first, last, reference.block_frames):
        stop = min(start + reference.block_frames, last)
        ours = candidate.read(start + lag, stop + lag, dtype=np.float64)
        theirs = reference.read(start, stop, dtype=np.float64)
        sums += np.transpose([pair_sums(*channel) for channel in zip(ours, theirs, strict=True)])
        for index, bound in enumerate((0.0, tolerance)):
            if firsts[index] is None and (differs := np.abs(ours - theirs) > bound).any():
                firsts[index] = start + int(differs.any(axis=0).argmax())
    return Overlap(max(0, last - first), sums, *firsts)


def _excerpt_starts(reference: Audio, channel: int, length: int, stop: int) -> list[int]:
    """Return the start of the loudest of a few trial excerpts in each third of the audio."""

    def energy(start: int) -> float:
        samples = reference.read(start, start + length, dtype=np.float64)[channel]
        return float(samples @ samples)

    trials = np.linspace(0, max(0, stop - length), 4 * _EXCERPTS).astype(int).reshape(_EXCERPTS, -1)
    return sorted({max(third, key=energy) for third in trials.tolist()})


def estimate_lag(
    candidate: Audio, reference: Audio, channel: int, max_seconds: float = 1.0
) -> int | None:
    """Return by how many frames the candidate is late, from cross-correlation of excerpts.

    None when no lag within `max_seconds` makes the two alike. Drift is not followed.
    """
    reach = min(reference.frames_in(max_seconds), max(candidate.frames, reference.frames))
    length = min(reference.frames_in(_EXCERPT_SECONDS), reference.frames)
    size = fast_length(length + 2 * reach)
    cross, our_energy, their_energy = np.zeros(size // 2 + 1, complex), np.zeros(2 * reach + 1), 0.0
    shared = min(reference.frames, candidate.frames)
    for start in _excerpt_starts(reference, channel, length, shared):
        theirs = reference.read(start, start + length, dtype=np.float64)[channel]
        around = start - reach, start + length + reach
        ours = candidate.read_padded(*around, dtype=np.float64)[channel]
        cross += np.fft.rfft(ours, size) * np.fft.rfft(theirs, size).conj()
        running = np.concatenate([[0.0], np.cumsum(ours * ours)])
        our_energy += running[length:] - running[:-length]
        their_energy += float(theirs @ theirs)
    if not their_energy or not our_energy.any():
        return None
    products = np.fft.irfft(cross, size)[: len(our_energy)]
    correlation = products / np.sqrt(np.maximum(our_energy, our_energy.max() * 1e-6) * their_energy)
    if -correlation.min() > correlation.max() + _TIE:
        correlation = -correlation
    if correlation.max() < _LEAST_CORRELATION:
        return None
    padded = np.pad(correlation, 1, constant_values=-1)
    crests = (
        (correlation >= padded[:-2])
        & (correlation >= padded[2:])
        & (correlation >= correlation.max() - _TIE)
    )
    lags = np.flatnonzero(crests) - reach
    return int(lags[np.abs(lags).argmin()])
