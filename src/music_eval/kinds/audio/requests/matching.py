"""Holding requested features against heard ones, and making wrong requests from the right one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.core.evidence import Evidence, Finding, Value
from music_eval.core.measure import Measure
from music_eval.dsp.moving import moving_mean
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.requests.request import fit_evidence, not_followed

# Multiples of the golden ratio spread evenly, and fall in step with no bar length.
_SHIFT_SHARES = np.arange(1, 25) * (5**0.5 - 1) / 2 % 1
# A request that is moved onto a repeat of itself is not a wrong one.
MOST_ALIKE = 0.6
# No simple ratio, which would land on the same pulse.
WRONG_TEMPI = (0.83, 0.87, 0.91, 0.94, 1.06, 1.09, 1.13, 1.19)
# The delays that are forgiven, in the steps of onsets: up to 70 ms, the smallest first.
LAGS = np.array(sorted(range(-6, 7), key=abs))
_FAINT_SHARE = 0.2
_UP = (np.arange(12)[:, None] + np.arange(12)) % 12
_CLEARLY_BETTER = 0.1
_INTERVALS = ("a semitone", "a whole tone", "a minor third", "a major third", "a fourth")

TRANSPOSITION = (
    Measure(
        "transposition_semitones",
        "how far above the request it is played, from -5 to 6; 0 unless another key clearly fits",
        unit="semitones",
        type=int,
        title="Transposition",
    ),
    Measure(
        "transposed_fit",
        "the fit after that transposition",
        direction="higher",
        title="Fit in the key played",
    ),
)


def directions(chroma: NDArray[Any], reach: int = 0) -> Samples:
    """Return rows with mean 0 and length 1, so that their products are correlations.

    Frames are first averaged with those within `reach`. A faint row stays shorter, and counts less.
    """
    rows = chroma.astype(np.float32)
    if reach:
        rows = np.column_stack([moving_mean(column, reach).astype(np.float32) for column in rows.T])
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    usual = np.median(lengths[lengths > 0]) if lengths.any() else 1.0
    rows /= np.maximum(lengths, _FAINT_SHARE * usual)[:, None]
    return rows


def shifted_product(first: Samples, second: Samples, shift: int) -> float:
    """Return the sum of products, with `first` moved later and its end wrapped to the start."""
    cut = len(first) - shift
    return float(np.vdot(first[:cut], second[shift:]) + np.vdot(first[cut:], second[:shift]))


def wrong_shifts(asked: Samples) -> list[int]:
    """Return shifts in time, in rows, after which a request no longer resembles itself."""
    alike = MOST_ALIKE * shifted_product(asked, asked, 0)
    shifts = sorted({int(share * len(asked)) for share in _SHIFT_SHARES})
    return [shift for shift in shifts if shifted_product(asked, asked, shift) < alike]


def pitch_products(asked: Samples, heard: Samples, shifts: list[int]) -> FloatArray:
    """Return the summed products of two arrays of shape (frames, …, 12).

    The result has a row for no shift and for each of `shifts`, and a column for each transposition.
    """
    rows = []
    for shift in (0, *shifts):
        cut = len(asked) - shift
        pairs = (asked[:cut], heard[shift:]), (asked[cut:], heard[:shift])
        classes = sum(one.reshape(-1, 12).T @ other.reshape(-1, 12) for one, other in pairs)
        rows.append(np.asarray(classes)[np.arange(12), _UP].sum(axis=1, dtype=np.float64))
    return np.array(rows)


@dataclass(frozen=True)
class PitchFits:
    """`table` has the request in row 0 and wrong ones below it, in each of 12 transpositions."""

    table: FloatArray

    def chance(self, semitones: int = 0) -> float:
        others = np.delete(self.table[0], semitones), self.table[1:, semitones]
        return float(np.concatenate(others).max())

    @property
    def semitones(self) -> int:
        """The transposition in which the request is clearly followed, from -5 to 6; else 0."""
        best = int(self.table[0].argmax())
        is_clear = self.table[0, best] > max(
            self.chance(best) + _CLEARLY_BETTER, self.table[1:].max(initial=-1)
        )
        return (best + 5) % 12 - 5 if is_clear else 0

    def evidence(self, subject: str, seconds: float) -> Iterator[Evidence]:
        """Yield the fits and what is wrong, for a `subject` such as ``melody``."""
        fit, chance, steps = float(self.table[0, 0]), self.chance(), self.semitones
        yield from fit_evidence(fit, chance)
        yield Value("transposition_semitones", steps)
        yield Value("transposed_fit", float(self.table[0, steps]))
        if steps:
            way = "higher" if steps > 0 else "lower"
            interval = "a tritone away" if steps == 6 else f"{_INTERVALS[abs(steps) - 1]} {way}"
            message = f"the requested {subject} is played in another key, {interval}"
            yield Finding("other_key", "warning", message, start_seconds=0.0, end_seconds=seconds)
        elif fit <= chance:
            yield not_followed(f"the requested {subject} fits", fit, chance, 0.0, seconds)
