"""The K-weighting filter of ITU-R BS.1770 at any rate, as matrix products.

numpy has no recursive filter. The two biquads are written as one system with four states and
the signal is cut into rows: a row's output is its samples times a Toeplitz matrix of the impulse
response, plus the decay of the state that it starts with. Within a group of rows, those states
are one more such product. From group to group they follow from a prefix scan.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.linalg import matrix_power

from music_eval.core.arrays import FloatArray
from music_eval.io.pcm import Samples

_ROW, _ROWS_IN_A_GROUP, _STATES = 32, 8, 4
GROUP_FRAMES = _ROW * _ROWS_IN_A_GROUP
_NEGLIGIBLE = 1e-20  # smaller states would become denormals, which are slow

Biquad = tuple[list[float], list[float]]


def k_weighting_biquads(sample_rate: int) -> tuple[Biquad, Biquad]:
    """Return (b, a) of the high shelf, then of the high-pass."""

    def poles(frequency_hz: float, q: float) -> tuple[float, float, list[float]]:
        k = math.tan(math.pi * frequency_hz / sample_rate)
        divisor = 1 + k / q + k * k
        return k, divisor, [1.0, 2 * (k * k - 1) / divisor, (1 - k / q + k * k) / divisor]

    q = 0.7071752369554196
    k, divisor, shelf_a = poles(1681.974450955533, q)
    high = 10 ** (3.999843853973347 / 20)
    band = high**0.4996667741545416 * k / q
    shelf_b = [b / divisor for b in (high + band + k * k, 2 * (k * k - high), high - band + k * k)]
    return (shelf_b, shelf_a), ([1.0, -2.0, 1.0], poles(38.13547087602444, 0.5003270373238773)[2])


@dataclass(frozen=True)
class _RowSystem:
    """Matrices that act on row vectors of `_ROW` samples or four states."""

    samples_to_output: FloatArray
    samples_to_state: FloatArray
    state_to_output: FloatArray
    state_to_state: FloatArray


@lru_cache(maxsize=16)
def _row_system(sample_rate: int) -> _RowSystem:
    """Run the filter over one row, for each unit impulse and each unit start state at once."""
    basis = np.eye(_ROW + _STATES)
    state = basis[:, _ROW:].copy()
    output = np.empty((_ROW + _STATES, _ROW))
    biquads = k_weighting_biquads(sample_rate)
    for position in range(_ROW):
        signal = basis[:, position]
        for first, (b, a) in zip((0, 2), biquads, strict=True):
            filtered = b[0] * signal + state[:, first]
            state[:, first] = b[1] * signal - a[1] * filtered + state[:, first + 1]
            state[:, first + 1] = b[2] * signal - a[2] * filtered
            signal = filtered
        output[:, position] = signal
    # The high-pass states nearly cancel; carrying their sum keeps single precision accurate.
    change = np.eye(_STATES)
    change[2, 3] = 1
    back = np.linalg.inv(change)
    return _RowSystem(
        output[:_ROW], state[:_ROW] @ change, back @ output[_ROW:], back @ state[_ROW:] @ change
    )


def _without_negligible(matrix: FloatArray) -> FloatArray:
    return np.where(np.abs(matrix) < _NEGLIGIBLE, 0.0, matrix)


@lru_cache(maxsize=16)
def _carried_states(sample_rate: int) -> FloatArray:
    """Return the matrix from a state at each edge of a group's rows to its rest at later edges."""
    decay, edges = _row_system(sample_rate).state_to_state, _ROWS_IN_A_GROUP + 1
    return _without_negligible(
        np.sum([np.kron(np.eye(edges, k=n), matrix_power(decay, n)) for n in range(edges)], axis=0)
    )


class KWeighting:
    """The filter for one signal. Feed it consecutive blocks of a multiple of `GROUP_FRAMES`."""

    def __init__(self, sample_rate: int, channels: int, dtype: np.dtype[np.floating]) -> None:
        system = _row_system(sample_rate)
        self._to_output = _without_negligible(system.samples_to_output).astype(dtype)
        self._to_state = _without_negligible(system.samples_to_state).astype(dtype)
        self._from_state = _without_negligible(system.state_to_output).astype(dtype)
        carried = _carried_states(sample_rate)
        self._into_group, self._within_group = carried[:_STATES, :-_STATES], carried[_STATES:]
        self._decays = []  # over 1, 2, 4, … groups, until nothing is left of a state
        decay = carried[:_STATES, -_STATES:]
        while decay.any():
            self._decays.append(decay)
            decay = _without_negligible(decay @ decay)
        self._state = np.zeros((channels, _STATES))

    def _row_states(self, added: Samples) -> FloatArray:
        """Return the state that each row starts with, given what each row's samples add to it."""
        within = added.reshape(len(added), -1, len(self._within_group)) @ self._within_group
        groups = np.concatenate([self._state[:, None], within[..., -_STATES:]], axis=1)
        for power, decay in enumerate(self._decays[: within.shape[1].bit_length()]):
            groups[:, 1 << power :] += groups[:, : -(1 << power)] @ decay
        groups = _without_negligible(groups)
        self._state = groups[:, -1]
        return (groups[:, :-1] @ self._into_group + within[..., :-_STATES]).reshape(added.shape)

    def __call__(self, block: Samples) -> Samples:
        """Return the filtered block, of shape (channels, frames)."""
        rows = block.reshape(len(block), -1, _ROW)
        output: Samples = rows @ self._to_output
        output += self._row_states(rows @ self._to_state).astype(block.dtype) @ self._from_state
        return output.reshape(block.shape)
